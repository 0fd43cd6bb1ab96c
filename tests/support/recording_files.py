"""Small recordings, written as other programs would write them."""

import struct
import zipfile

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


def write_ods(path, rows):
    def cell(value):
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    spaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = "".join(f"<table:table-row>{''.join(map(cell, row))}</table:table-row>" for row in rows)
    sheet = f'<office:spreadsheet><table:table table:name="Data">{body}</table:table></office:spreadsheet>'
    content = (
        f"<office:document-content {spaces}><office:body>{sheet}</office:body></office:document-content>"
    )
    kind = "application/vnd.oasis.opendocument.spreadsheet"
    return _write_zip(
        path, {"mimetype": kind, "META-INF/manifest.xml": "<manifest/>", "content.xml": content}
    )


def write_xlsb(path, rows):
    """The fewest records of [MS-XLSB] that make a sheet."""

    def record(kind, body=b""):
        return (
            (bytes([kind]) if kind < 128 else bytes([kind & 127 | 128, kind >> 7]))
            + bytes([len(body)])
            + body
        )

    def wide(text):
        return struct.pack("<I", len(text)) + text.encode("utf-16-le")

    sheet = record(129) + record(148, struct.pack("<4I", 0, len(rows) - 1, 0, len(rows[0]) - 1)) + record(145)
    for number, row in enumerate(rows):
        sheet += record(0, struct.pack("<I13x", number))
        for place, value in enumerate(row):
            kind, body = (6, wide(value)) if isinstance(value, str) else (5, struct.pack("<d", value))
            sheet += record(kind, struct.pack("<I4x", place) + body)
    listed = record(143) + record(156, struct.pack("<2I", 0, 1) + wide("rId1") + wide("Data")) + record(144)
    relation = (
        '<Relationships><Relationship Id="rId1" Target="{}" '
        'Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/{}"/></Relationships>'
    )
    parts = {
        "[Content_Types].xml": "<Types/>",
        "_rels/.rels": relation.format("xl/workbook.bin", "officeDocument"),
        "xl/_rels/workbook.bin.rels": relation.format("worksheets/sheet1.bin", "worksheet"),
        "xl/workbook.bin": record(131) + listed + record(157, bytes(26)) + record(132),
        "xl/worksheets/sheet1.bin": sheet + record(146) + record(130),
    }
    return _write_zip(path, parts)


def write_xls(path, rows):
    """BIFF8 records, as the only stream of a compound file. It must take 4 to 60 kB."""

    def record(kind, body=b""):
        return struct.pack("<2H", kind, len(body)) + body

    def start(kind):
        return record(0x809, struct.pack("<2H12x", 0x600, kind))

    stream = start(5) + record(0x85, struct.pack("<I2x2B", 40, 4, 0) + b"Data") + record(10) + start(16)
    for number, row in enumerate(rows):
        for place, value in enumerate(row):
            is_text = isinstance(value, str)
            body = struct.pack("<Hx", len(value)) + value.encode() if is_text else struct.pack("<d", value)
            stream += record(0x204 if is_text else 0x203, struct.pack("<2H2x", number, place) + body)
    stream += record(10)
    sectors, end = -(-len(stream) // 512), -2
    header = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + struct.pack(
        "<16x5H10x9i", 62, 3, 0xFFFE, 9, 6, 1, 1, 0, 4096, end, 0, end, 0, 0
    )
    chains = struct.pack(f"<{sectors + 2}i", -3, end, *range(3, sectors + 2), end)
    directory = b"".join(
        struct.pack("<64sH2B3i36xiQ", name.encode("utf-16-le"), 2 * len(name) + 2, kind, 1, -1, -1, *place)
        for name, kind, *place in (("Root Entry", 5, 1, end, 0), ("Workbook", 2, -1, 2, len(stream)))
    )
    blocks = header.ljust(512, b"\xff") + chains.ljust(512, b"\xff") + directory.ljust(512, b"\0")
    path.write_bytes(blocks + stream.ljust(512 * sectors, b"\0"))
    return path


def _write_zip(path, parts):
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path
