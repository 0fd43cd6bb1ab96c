"""Small recordings, written as other programs would write them."""

import numpy as np


def vibration(count=200, seed=0):
    return np.random.default_rng(seed).normal(size=count).round(4)


def table_text(header, *columns, separator=","):
    rows = [header] if header else []
    rows += [separator.join(map(str, row)) for row in zip(*columns, strict=True)]
    return "\n".join(rows) + "\n"


def write(folder, name, content, encoding="utf-8"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
    return path


def write_workbook(path, **sheets):
    import openpyxl

    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(list(row))
    book.save(path)
    return path
