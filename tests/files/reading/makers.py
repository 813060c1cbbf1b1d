"""Small files in instrument makers' formats. Each names an operator, as real ones do."""

import json
import struct
import zlib
from itertools import product

import imagecodecs
import mrcfile
import numpy as np
import pydicom
from pydicom import encaps, uid

OPERATOR = "Zelda Quixote"


def czi_tile(pixels, compression=0, size=None, **starts):
    """`size` is the (height, width) that a pyramid's tile covers."""
    return pixels, compression, size or pixels.shape[:2], {"X": 0, "Y": 0, "C": 0} | starts


def write_czi(path, tiles, channels=(), scenes=(), pixel_type=None):
    def segment(name, body):
        return struct.pack("<16sqq", name, len(body), len(body)) + body

    body, entries = b"", []
    for pixels, compression, size, starts in tiles:
        kinds = {("u1", 2): 0, ("u2", 2): 1, ("f4", 2): 2, ("u1", 3): 3, ("u2", 3): 4}
        kind = pixel_type or kinds[pixels.dtype.str[1:], pixels.ndim]
        sizes = {"Y": (size[0], pixels.shape[0]), "X": (size[1], pixels.shape[1])}
        entry = struct.pack("<2siqiiB5xi", b"DV", kind, 544 + len(body), 0, compression, 0, len(starts))
        for axis, start in starts.items():
            nominal, stored = sizes.get(axis, (1, 1))
            entry += struct.pack("<4siifi", axis.encode(), start, nominal, 0, stored)
        data = (pixels[..., ::-1] if pixels.ndim == 3 else pixels).tobytes()
        if compression == 4:
            data = imagecodecs.jpegxr_encode(pixels, level=1)
        elif compression == 6:
            data = b"\3\1\1" + imagecodecs.zstd_encode(data[::2] + data[1::2])
        elif compression:
            data = imagecodecs.zstd_encode(data)
        body += segment(
            b"ZISRAWSUBBLOCK", struct.pack("<iiq", 0, 0, len(data)) + entry.ljust(240, b"\0") + data
        )
        entries.append(entry)
    shown = "".join(f'<Channel Name="{name}"><Color>{colour}</Color></Channel>' for name, colour in channels)
    named = "".join(f'<Scene Index="{index}" Name="{name}"/>' for index, name in enumerate(scenes))
    scale = "".join(
        f'<Distance Id="{a}"><Value>{v}</Value></Distance>'
        for a, v in zip("XYZ", (5e-7, 5e-7, 2e-6), strict=True)
    )
    xml = (
        f"<ImageDocument><Metadata><Information><Document><UserName>{OPERATOR}</UserName></Document><Image>"
        f"<Dimensions><S><Scenes>{named}</Scenes></S></Dimensions></Image></Information><Scaling><Items>{scale}"
        f"</Items></Scaling><DisplaySetting><Channels>{shown}</Channels></DisplaySetting></Metadata></ImageDocument>"
    ).encode()
    directory = segment(b"ZISRAWDIRECTORY", struct.pack("<i124x", len(entries)) + b"".join(entries))
    places = 544 + len(body), 544 + len(body) + len(directory)
    header = struct.pack("<ii8x32xiqqiq", 1, 0, 0, *places, 0, 0).ljust(512, b"\0")
    metadata = segment(b"ZISRAWMETADATA", struct.pack("<ii248x", len(xml), 0) + xml)
    path.write_bytes(segment(b"ZISRAWFILE", header) + body + directory + metadata)
    return path


def write_lif(path, images, extra=""):
    """By name: the axes and the array as stored. C is channels, S is blue, green and red, and M is tiles."""
    codes = {
        "X": (1, 5e-7, "m"),
        "Y": (2, 5e-7, "m"),
        "Z": (3, 2e-6, "m"),
        "T": (4, 3, "s"),
        "M": (10, 1, ""),
    }
    elements, blocks = "", b""
    for number, (name, (axes, array)) in enumerate(images.items()):
        described = dict(zip(axes, zip(array.shape, array.strides, strict=True), strict=True))
        count, stride = described.pop("S" if "S" in axes else "C", (1, 0))
        channels = "".join(
            f'<ChannelDescription DataType="{int(array.dtype.kind == "f")}" BytesInc="{at * stride}" '
            f'Resolution="{12 if array.itemsize == 2 else 8 * array.itemsize}" BitInc="0" IsLUTInverted="0" '
            f'LUTName="{("Green", "Magenta", "Blue")[at]}" ChannelTag="{(3 - at) * ("S" in axes)}" '
            'NameOfMeasuredQuantity="" Min="0" Max="255" Unit=""/>'
            for at in range(count)
        )
        dimensions = "".join(
            f'<DimensionDescription DimID="{codes[axis][0]}" NumberOfElements="{size}" Origin="0" BitInc="0" '
            f'Length="{codes[axis][1] * (size - 1)}" Unit="{codes[axis][2]}" BytesInc="{step}"/>'
            for axis, (size, step) in described.items()
        )
        elements += (
            f'<Element Name="{name}"><Data><Image><ImageDescription><Channels>{channels}</Channels>'
            f"<Dimensions>{dimensions}</Dimensions></ImageDescription>"
            f'<Attachment Name="User" UserName="{OPERATOR}">{extra}</Attachment></Image></Data>'
            f'<Memory Size="{array.nbytes}" MemoryBlockID="M{number}"/></Element>'
        )
        label = f"M{number}".encode("utf-16-le")
        blocks += (
            struct.pack("<IIBQBI", 112, 0, 42, array.nbytes, 42, len(label) // 2) + label + array.tobytes()
        )
    root = f'<Element Name="{OPERATOR}"><Children>{elements}</Children></Element>'
    xml = f'<LMSDataContainerHeader Version="2">{root}</LMSDataContainerHeader>'.encode("utf-16-le")
    path.write_bytes(struct.pack("<IIBI", 112, len(xml) + 5, 42, len(xml) // 2) + xml + blocks)
    return path


def _nd2_item(name, value):
    def head(kind):
        return bytes([kind, len(name) + 1]) + (name + "\0").encode("utf-16-le")

    if isinstance(value, dict | list):
        items = value.items() if isinstance(value, dict) else [("", each) for each in value]
        inner = b"".join(_nd2_item(*item) for item in items)
        return (
            head(11)
            + struct.pack("<IQ", len(value), len(head(11)) + 12 + len(inner))
            + inner
            + bytes(8 * len(value))
        )
    if isinstance(value, str):
        return head(8) + (value + "\0").encode("utf-16-le")
    kind, layout = {bool: (1, "<?"), int: (3, "<I"), float: (6, "<d")}[type(value)]
    return head(kind) + struct.pack(layout, value)


def write_nd2(path, frames, loops="", channels=(("DAPI", 0xFF0000),), recorded=None, compressed=False):
    """`frames` is (loops..., H, W, samples), and `loops` names its first axes from T, P and Z."""
    *counts, height, width, samples = frames.shape
    flat = frames.reshape(-1, height, width, samples)[:recorded]
    experiment = {}
    for axis, count in reversed(list(zip(loops, counts, strict=True))):
        kind, details = {
            "T": (1, {"uiCount": count, "dStart": 0.0, "dPeriod": 250.0, "dDuration": 0.0}),
            "P": (2, {"Points": [{"dPosName": f"Well {at + 1}"} for at in range(count)]}),
            "Z": (4, {"uiCount": count, "dZStep": 2.0}),
        }[axis]
        experiment = {"eType": kind, "uLoopPars": details} | (
            {"ppNextLevelEx": [experiment]} if experiment else {}
        )
    bits = 8 * frames.itemsize
    attributes = {"uiWidth": width, "uiHeight": height, "uiComp": samples, "uiWidthBytes": flat[0, 0].nbytes}
    attributes |= {"uiBpcInMemory": bits, "uiBpcSignificant": bits, "uiSequenceCount": len(flat)}
    probe = {"pFluorescentProbe": {"m_ExcitationSpectrum": {"pPoint": [{"dWavelength": 488.0}]}}}
    planes = {
        f"a{at}": {"sDescription": name, "uiColor": colour, **probe, "uiCompCount": samples // len(channels)}
        for at, (name, colour) in enumerate(channels)
    }
    picture = {
        "bCalibrated": True,
        "dCalibration": 0.5,
        "sPicturePlanes": {"uiCount": len(planes), "sPlaneNew": planes},
    }
    chunks = {
        "ImageAttributesLV!": _nd2_item(
            "SLxImageAttributes", attributes | {"eCompression": 0 if compressed else 2}
        ),
        "ImageMetadataSeqLV|0!": _nd2_item("SLxPictureMetadata", picture),
        "ImageTextInfoLV!": _nd2_item(
            "SLxImageTextInfo", {"TextInfoItem_4": OPERATOR, "TextInfoItem_5": "."}
        ),
        **({"ImageMetadataLV!": _nd2_item("SLxExperiment", experiment)} if loops else {}),
        **{
            f"ImageDataSeq|{at}!": bytes(8) + (zlib.compress(frame, 1) if compressed else frame.tobytes())
            for at, frame in enumerate(flat)
        },
    }

    def chunk(name, data, padded=4072):
        return struct.pack("<IIQ", 0x0ABECEDA, padded, len(data)) + name.encode().ljust(padded, b"\0") + data

    whole, index = chunk("ND2 FILE SIGNATURE CHUNK NAME01!", b"Ver3.0".ljust(64, b"\0"), 32), b""
    for name, data in chunks.items():
        index += name.encode() + struct.pack("<QQ", len(whole), len(data))
        whole += chunk(name, data)
    index += b"ND2 CHUNK MAP SIGNATURE 0000001!" + struct.pack("<Q", len(whole))
    path.write_bytes(whole + chunk("ND2 FILEMAP SIGNATURE NAME 0001!", index, 32))
    return path


def dm_image(array, steps=((2.0, "nm"), (2.0, "nm")), name="", code=None, **tags):
    """`steps` are fastest first."""
    code = code or {"u1": 6, "u2": 10, "i2": 1, "f4": 2, "c8": 3}[array.dtype.str[1:]]
    data = {
        "Calibrations": {
            "Dimension": [{"Origin": 0.0, "Scale": scale, "Units": unit} for scale, unit in steps]
        },
        "Data": array,
        "DataType": code,
        "Dimensions": list(array.shape[::-1]),
    }
    return {"ImageData": data, "ImageTags": {"Session Info": {"Operator": OPERATOR}, **tags}, "Name": name}


def write_dm(path, images, version=4):
    def numbers(*values):
        return struct.pack(f">{len(values)}{'q' if version == 4 else 'i'}", *values)

    def group(items):
        pairs = items.items() if isinstance(items, dict) else [("", each) for each in items]
        return b"\0\1" + numbers(len(items)) + b"".join(tag(*pair) for pair in pairs)

    def tag(name, value):
        if is_group := isinstance(value, dict | list):
            body = group(value)
        elif isinstance(value, str):
            body = b"%%%%" + numbers(3, 20, 4, len(value)) + value.encode("utf-16-le")
        elif isinstance(value, np.ndarray):
            body = (
                b"%%%%"
                + numbers(3, 20, {1: 10, 2: 4, 4: 6, 8: 7}[value.itemsize], value.size)
                + value.tobytes()
            )
        else:
            code, layout = (6, "<f") if isinstance(value, float) else (5, "<I")
            body = b"%%%%" + numbers(1, code) + struct.pack(layout, value)
        head = struct.pack(">BH", 20 if is_group else 21, len(name)) + name.encode()
        return head + numbers(len(body)) * (version == 4) + body

    thumbnail = dm_image(np.zeros((4, 4), np.uint32), code=23)
    root = group({"ImageList": [thumbnail, *images], "Thumbnails": [{"ImageIndex": 0}]})
    path.write_bytes(struct.pack(">i", version) + numbers(len(root)) + struct.pack(">i", 1) + root + bytes(8))
    return path


def write_mrc(path, array, voxel=20, is_stack=False):
    with mrcfile.new(path, array, overwrite=True) as file:
        if is_stack:
            file.set_image_stack()
        file.voxel_size = voxel
        file.add_label(OPERATOR)
    return path


def zarr_group(folder, attributes, version="0.4"):
    folder.mkdir(parents=True, exist_ok=True)
    if version == "0.4":
        files = {".zgroup": {"zarr_format": 2}, ".zattrs": attributes}
    else:
        ome = {"ome": {"version": version, **attributes}}
        files = {"zarr.json": {"zarr_format": 3, "node_type": "group", "attributes": ome}}
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return folder


def write_zarr(folder, array, axes, version="0.4", levels=1, channels=(), **options):
    import zarr

    kinds = {"t": {"type": "time", "unit": "second"}, "c": {"type": "channel"}}
    described = [{"name": axis, **kinds.get(axis, {"type": "space", "unit": "micrometer"})} for axis in axes]
    scales = [[0.5 * 2**level if axis in "yx" else 2 for axis in axes] for level in range(levels)]
    datasets = [
        {"path": str(level), "coordinateTransformations": [{"type": "scale", "scale": scale}]}
        for level, scale in enumerate(scales)
    ]
    shown = [
        {"label": name, "color": colour, "window": {"start": 5, "end": 200}} for name, colour in channels
    ]
    attributes = {"multiscales": [{"axes": described, "datasets": datasets, "name": OPERATOR}]}
    zarr_group(folder, attributes | ({"omero": {"channels": shown}} if shown else {}), version)
    for level in range(levels):
        values = array[tuple(slice(None, None, 2**level if axis in "yx" else 1) for axis in axes)]
        options |= {"shape": values.shape, "dtype": values.dtype, "zarr_format": 2 if version == "0.4" else 3}
        zarr.create_array(folder / str(level), **options)[...] = values
    return folder


def write_dicom(path, pixels, series=1, **tags):
    data = pydicom.Dataset()
    data.SOPClassUID, data.Modality = uid.CTImageStorage, "CT"
    data.PatientName = data.OperatorsName = data.SeriesDescription = OPERATOR
    data.SeriesInstanceUID, data.SeriesNumber = f"1.2.3.{series}", series
    is_colour = pixels.ndim > 2 and pixels.shape[-1] == 3
    data.set_pixel_data(pixels, "RGB" if is_colour else "MONOCHROME2", 8 * pixels.itemsize)
    if syntax := tags.pop("syntax", None):
        encode = {
            uid.JPEGBaseline8Bit: imagecodecs.jpeg8_encode,
            uid.JPEG2000Lossless: imagecodecs.jpeg2k_encode,
        }
        data.PixelData = encaps.encapsulate([encode[syntax](frame) for frame in pixels], has_bot=False)
        data.file_meta.TransferSyntaxUID = syntax
        data["PixelData"].VR = "OB"
    data.update(tags)
    path.parent.mkdir(exist_ok=True)
    data.save_as(path, enforce_file_format=True)
    return path


def write_series(folder, volume, series=1, depths=None, start=0, **tags):
    """Without suffixes, and in files whose names are in no order."""
    depths = 2.0 * np.arange(len(volume)) if depths is None else depths
    for at, (pixels, depth) in enumerate(zip(volume, depths, strict=True)):
        place = {
            "ImagePositionPatient": [10, 20, float(depth)],
            "ImageOrientationPatient": [1, 0, 0, 0, 1, 0],
        }
        path = folder / f"IM{series}{(start + at) * 37 % 101}"
        write_dicom(
            path, pixels, series, PixelSpacing=[0.5, 0.5], InstanceNumber=start + 99 - at, **place | tags
        )
    return folder


def write_slide(path, pixels, side=16, skipped=(), kind="VOLUME", **tags):
    """With `skipped` tiles it is sparse, and lists the others backwards."""
    height, width = pixels.shape[:2]
    padded = np.pad(pixels, [(0, -height % side), (0, -width % side), (0, 0)], "edge")
    corners = list(product(range(0, height, side), range(0, width, side)))
    tags |= {"DimensionOrganizationType": "TILED_SPARSE" if skipped else "TILED_FULL", "Modality": "SM"}
    if skipped:
        corners = [corner for corner in reversed(corners) if corner not in skipped]
        tags["PerFrameFunctionalGroupsSequence"] = [
            _sequence(
                "PlanePositionSlideSequence",
                RowPositionInTotalImagePixelMatrix=row + 1,
                ColumnPositionInTotalImagePixelMatrix=column + 1,
            )
            for row, column in corners
        ]
    tags["SharedFunctionalGroupsSequence"] = [_sequence("PixelMeasuresSequence", PixelSpacing=[0.0005] * 2)]
    tags |= {
        "TotalPixelMatrixRows": height,
        "TotalPixelMatrixColumns": width,
        "ImageType": ["DERIVED", "PRIMARY", kind],
    }
    return write_dicom(path, np.stack([padded[y : y + side, x : x + side] for y, x in corners]), **tags)


def _sequence(name, **tags):
    outer, inner = pydicom.Dataset(), pydicom.Dataset()
    inner.update(tags)
    outer.update({name: [inner]})
    return outer
