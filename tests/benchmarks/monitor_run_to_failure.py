"""When the alarm comes on in IMS's 164-hour run to failure, for a detector that has seen no recordings.

    python tests/benchmarks/monitor_run_to_failure.py IMS_FOLDER [SEED ...]

It exits 1 unless the alarm on B1 is off for 66 hours, on by hour 96, and on from then to the end.
"""

import logging
import sys

from ballpass.trainer import Orders, ReadOptions, TrainSettings, replay, train

HEALTHY_HOURS, LATEST_HOUR = 66, 96


def main():
    logging.disable(logging.WARNING)
    passed = True
    for seed in map(int, sys.argv[2:] or [0]):
        orders = Orders(7.09, 8.91, 8.39, 0.443)
        settings = TrainSettings("physics", orders=orders, rpm=(2000, 2000), model_rate=20480, seed=seed)
        model = train(None, settings).model
        for channel in ("B1", "B2", "B3", "B4"):
            result = replay(model, sys.argv[1], ReadOptions(channel=channel))
            first = result.first_alarm
            stays = first and all(row.alarm for row in result.recordings if row.hours >= first.hours)
            outcome = (
                f"{first.cause or first.alarms} at hour {first.hours}, stays on: {stays}" if first else "none"
            )
            print(f"seed {seed}, {channel}: {outcome}", flush=True)
            if channel == "B1":
                passed &= bool(stays and HEALTHY_HOURS < first.hours <= LATEST_HOUR)
    sys.exit(0 if passed else 1)


if __name__ == "__main__":
    main()
