"""Which class labels mean a healthy machine."""

HEALTHY_LABELS = ("normal", "healthy", "good", "ok", "baseline")


def label_key(label: str) -> str:
    return "".join(label.casefold().split())


def is_healthy(label: str) -> bool:
    return label_key(label) in HEALTHY_LABELS
