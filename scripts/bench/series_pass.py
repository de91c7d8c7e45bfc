"""Train `auto` on a table of series, and forecast them: `python series_pass.py HISTORY HORIZON OUT`."""

import sys

from crm import OnlineModel


def main(history: str, horizon: str, out: str) -> None:
    model = OnlineModel(target="number")
    model.update(history, label="target", time="time", group="group", horizon=int(horizon))
    model.forecast().to_csv(out, index=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
