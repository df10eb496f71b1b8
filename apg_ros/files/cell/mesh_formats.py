"""Reads STL, OBJ, PLY and DAE files as triangles. A file that cannot be read in full is refused."""

import io
import re
import xml.etree.ElementTree as ET
from codecs import BOM_UTF8
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

import numpy as np

from apg_ros.errors import InputError
from apg_ros.files.cell.source import as_text, parse_xml, read_bytes

MOST_TRIANGLES = 500_000
STL_HEADER = 84  # bytes, the last four of which count the facets
STL_FACET = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("attribute", "<u2")])
OBJ_WITHOUT_SHAPE = {"vt", "vn", "vp", "o", "g", "s", "mg", "l", "p", "usemtl", "mtllib", "usemap", "maplib"}
DAE_WITHOUT_SHAPE = {
    *(f"library_{kind}" for kind in ["images", "effects", "materials", "animations", "lights", "cameras"]),
    *["bind_material", "instance_light", "instance_camera", "extra"],
}


def read_triangles(file: Path, ask_which_is_up: bool = False) -> np.ndarray:
    """(n, 3 corners, 3), along the file's own axes. Only a DAE has a unit, which is applied.

    RViz and MoveIt ignore a DAE's ``up_axis``, and other programs obey it. So a user may have to be asked.
    """
    suffix = file.suffix.lower()
    if suffix not in READERS:
        raise InputError(f"a mesh must be one of {', '.join(READERS)}; export it as that")
    content = read_bytes(file)
    if ask_which_is_up and suffix == ".dae":
        _check_up_axis(parse_xml(content))
    try:
        return READERS[suffix](content)
    except InputError:
        raise
    except Exception as error:  # the libraries raise whatever a damaged file happens to lead to
        raise InputError(f"not a valid {suffix[1:].upper()} file ({error}); export it again") from None


def check_count(triangles: int) -> None:
    if triangles > MOST_TRIANGLES:
        raise InputError(f"it has more than the limit of {MOST_TRIANGLES:,} triangles; simplify it")


def corners(vertices: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """The triangles whose vertices ``faces`` lists, counted from 0."""
    if len(faces) and not 0 <= faces.min() <= faces.max() < len(vertices):
        raise InputError(f"a face has a vertex that is not among its {len(vertices)}")
    return vertices.reshape(-1, 3)[faces.reshape(-1, 3).astype(int)].astype(float)


def _stl(content: bytes) -> np.ndarray:
    """trimesh passes over a last solid that is cut short."""
    count = int.from_bytes(content[STL_HEADER - 4 : STL_HEADER], "little")
    if len(content) == STL_HEADER + count * STL_FACET.itemsize:
        check_count(count)
        return np.frombuffer(content, STL_FACET, offset=STL_HEADER)["corners"].astype(float)
    if b"\0" in content:
        raise InputError("it is neither UTF-8 text nor a binary STL of the length that its header gives; is it whole?")
    text = as_text(content).lower()
    if not text.rpartition("endfacet")[2].lstrip().startswith("endsolid"):
        raise InputError("it does not end with 'endsolid'; is it whole?")
    count = text.count("endloop")
    check_count(count)
    facets = re.findall(r"loop" + 3 * r"\s+vertex\s+(\S+)\s+(\S+)\s+(\S+)" + r"\s+endloop", text)
    if not len(facets) == count == text.count("endfacet"):
        raise InputError(f"only {len(facets)} of its facets have three vertices; export it again")
    return np.array(facets, float).reshape(-1, 3, 3)


def _obj(content: bytes) -> np.ndarray:
    """trimesh passes over indented lines, and counts negative indices from the end of the file."""
    vertices: list[tuple[float, float, float]] = []
    faces: list[tuple[int, int, int]] = []
    for number, line in enumerate(re.sub(r"\\\r?\n", " ", as_text(content)).splitlines(), 1):
        keyword, *words = line.partition("#")[0].split() or ["o"]
        try:
            if keyword == "v":
                x, y, z = map(float, words[:3])
                vertices.append((x, y, z))
            elif keyword == "f" and len(words) >= 3:
                indices = [int(word.partition("/")[0]) for word in words]
                first, *rest = [index + len(vertices) if index < 0 else index - 1 for index in indices]
                faces += [(first, *edge) for edge in pairwise(rest)]
                check_count(len(faces))
            elif keyword not in OBJ_WITHOUT_SHAPE:
                raise ValueError
        except ValueError:
            raise InputError(f"line {number}: {line[:80]!r} is no vertex or face; export it as polygons") from None
    return corners(np.array(vertices), np.array(faces))


def _ply(content: bytes) -> np.ndarray:
    from trimesh.exchange.ply import load_ply

    content = content.removeprefix(BOM_UTF8)
    header, _, body = content.partition(b"end_header")
    counts = {name: int(count) for name, count in re.findall(rb"^element\s+(\w+)\s+(\d+)", header, re.MULTILINE)}
    check_count(counts.get(b"face", 0))
    if re.search(rb"format\s+ascii", header):
        rows = [row for row in body.splitlines() if row.strip()]
        if len(rows) != sum(counts.values()):
            raise InputError(f"it has {len(rows)} rows, but its header gives {sum(counts.values())}; is it whole?")
        body = b"\n".join([b"", *rows])
    header = re.sub(rb"(?m)^(comment|obj_info).*\n", b"", header)  # they may be in any encoding
    loaded = load_ply(io.BytesIO(header + b"end_header" + body), skip_materials=True, fix_texture=False)
    faces = [(face[0], *edge) for face in np.asarray(loaded.get("faces", ())).tolist() for edge in pairwise(face[1:])]
    if len(faces) < counts.get(b"face", 0):
        raise InputError(f"only {len(faces)} of its {counts[b'face']} faces can be read; export it again")
    return corners(np.asarray(loaded.get("vertices", ())), np.array(faces))


def _dae(content: bytes) -> np.ndarray:
    """By pycollada itself: trimesh passes over what it cannot read, and does not apply the unit."""
    import collada

    root = parse_xml(content)
    for tag, kind in ("instance_controller", "a skinned mesh"), ("ph", "a polygon with a hole"):
        if root.find(f".//{{*}}{tag}") is not None:
            raise InputError(f"it has {kind}; export it as plain triangles")
    for parent in list(root.iter()):  # so that a missing texture is no error, and every error counts
        parent[:] = [child for child in parent if _tag(child) not in DAE_WITHOUT_SHAPE]
    document = collada.Collada(io.BytesIO(ET.tostring(root)))
    parts = [np.empty((0, 3, 3))]
    count = 0
    for geometry in document.scene.objects("geometry"):
        for primitive in geometry.primitives():
            if len(primitive) and not isinstance(primitive, collada.lineset.BoundLineSet):
                faces = primitive.triangleset() if hasattr(primitive, "triangleset") else primitive
                parts.append(corners(faces.vertex, faces.vertex_index))
                count += len(parts[-1])
                check_count(count)
    unit = root.find("{*}asset/{*}unit")
    return np.concatenate(parts) * (1.0 if unit is None else float(unit.get("meter", 1)))


def _check_up_axis(root: ET.Element) -> None:
    axis = root.findtext("{*}asset/{*}up_axis", "Z_UP").strip()
    # trimesh and pycollada write just this, whichever way the mesh stands.
    unset = axis == "Y_UP" and list(map(_tag, root.findall("{*}asset/*"))) == ["created", "modified", "up_axis"]
    if axis != "Z_UP" and not unset:
        raise InputError(
            f"its up_axis is {axis}, which RViz ignores; give 'up: {axis[:1].lower()}' to stand it up, "
            "or 'up: z' to take it as RViz does"
        )


def _tag(element: ET.Element) -> str:
    """Without its namespace."""
    return element.tag.rpartition("}")[2]


READERS: dict[str, Callable[[bytes], np.ndarray]] = {".stl": _stl, ".obj": _obj, ".ply": _ply, ".dae": _dae}
