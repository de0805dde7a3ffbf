"""acoular's microphone geometry: one `pos` element a microphone, in metres."""

from pathlib import Path
from xml.etree import ElementTree

from arrays.sensor_array import SensorArray
from doa_sbl.files.numerals import to_number
from doa_sbl.model.errors import InputError


def read_xml(path: Path) -> SensorArray:
    try:
        root = ElementTree.fromstring(path.read_bytes().lstrip(b" \t\r\n"))
    except (ElementTree.ParseError, ValueError, LookupError) as error:
        raise InputError(f"It is not valid XML ({error}). Correct it.") from None
    points = []
    for number, element in enumerate(root.iterfind(".//{*}pos"), 1):
        cells = {name.lower(): text.strip() for name, text in element.attrib.items()}
        try:
            points.append([to_number(cells.get(axis, ""), "," in cells.get(axis, "")) for axis in "xyz"])
        except ValueError as error:
            raise InputError(f"In <pos> number {number}, {error}. Give it x, y and z in metres.") from None
    if not points:
        raise InputError('It holds no <pos x="..." y="..." z="..."/>, so it is not an acoular geometry.')
    return SensorArray(points, unit="m")
