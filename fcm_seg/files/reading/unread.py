"""Formats that we know and do not read, so that a refusal can name them and say what to do."""

import re
from pathlib import Path
from typing import NamedTuple

_AS_TIFF, _AS_OME = "export the image as TIFF or PNG", "export it as OME-TIFF"


class Unread(NamedTuple):
    description: str
    suffixes: str
    start: bytes = b"(?!)"
    advice: str = _AS_OME
    is_image: bool = True  # if not, one that is found in a folder is passed over and is no failure

    @property
    def refusal(self) -> str:
        return f"is {self.description}, which cannot be opened: {self.advice}"


# These start like a format that we read, whose reader would give only their preview or a wrong cause.
_DISGUISED = (
    Unread("an Olympus VSI slide", ".vsi .ets"),
    Unread("a 3DHistech MIRAX slide", ".mrxs"),
    Unread("a Thermo Fisher EER recording", ".eer", advice="export it as MRC or TIFF"),
    Unread("a compressed MRC file", ".mrc.gz .map.gz .mrc.bz2", advice="unpack it first"),
)
_RAW = ".3fr .arw .cr2 .cr3 .crw .dcr .dng .erf .iiq .mrw .nef .nrw .orf .pef .raf .rw2 .sr2 .srf .srw .x3f"
_UNREAD = (
    *_DISGUISED,
    Unread("a camera RAW file", _RAW, rb"II\*\0....CR|IIR[OS]|IIU\0|FUJIFILMCCD|....ftypcrx", _AS_TIFF),
    Unread("a Photoshop document", ".psd .psb", rb"8BPS", _AS_TIFF),
    Unread("a GIMP document", ".xcf", rb"gimp xcf", _AS_TIFF),
    Unread("a JPEG 2000 file", ".jp2 .j2k .jpf .jpx", rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51", _AS_TIFF),
    Unread("a JPEG XL file", ".jxl", rb"\0\0\0\x0cJXL |\xff\x0a", _AS_TIFF),
    Unread("a JPEG XR file", ".jxr .wdp", rb"II\xbc\x01", _AS_TIFF),
    Unread("an OpenEXR file", ".exr", rb"v/1\x01", _AS_TIFF),
    Unread("a Netpbm picture", ".pbm .pgm .ppm .pnm .pfm", rb"P[1-6]\s+[#\d]", _AS_TIFF),
    Unread("a Targa picture", ".tga", advice=_AS_TIFF),
    Unread("a FITS file", ".fits .fit .fts", rb"SIMPLE  =", _AS_TIFF),
    Unread("an Olympus OIR file", ".oir", rb"OLYMPUSRAWFORMAT"),
    Unread("an Olympus FluoView file", ".oib .oif"),
    Unread("a Zeiss AxioVision ZVI file", ".zvi"),
    Unread("a Zeiss Xradia file", ".txm .txrm .xrm", advice="export the slices as TIFF"),
    Unread("a Leica project in several files", ".xlef .xlif .lof .lei", advice="save it as LIF"),
    Unread("an Imaris file", ".ims"),
    Unread("a DeltaVision file", ".dv .r3d", rb".{96}(\xa0\xc0|\xc0\xa0)"),
    Unread("a SlideBook file", ".sld .sldy"),
    Unread("a Volocity file", ".mvd2"),
    Unread("an Image Cytometry Standard file", ".ids", rb"..ics_version"),
    Unread("an Imspector file", ".obf .msr", rb"OMAS_BF"),
    Unread("a Hamamatsu file", ".dcimg .vms .vmu", rb"DCIMG"),
    Unread("a Philips iSyntax slide", ".isyntax"),
    Unread("a file of photon counts", ".ptu .sdt", rb"PQTTTR", "export the intensity image as TIFF"),
    Unread("an EMD file", ".emd", advice=_AS_TIFF),
    Unread("an FEI TIA file", ".ser .emi", rb"II\x97\x01", _AS_TIFF),
    Unread("a Gatan DM2 or DM5 file", ".dm2 .dm5", advice="save it as DM4"),
    Unread("a Bruker spectrum image", ".bcf", rb"AAMVHFSS", "export the maps as TIFF"),
    Unread("an Oxford Instruments file", ".h5oina .oip .oipx", advice="export the maps as TIFF"),
    Unread("a scanning probe file", ".gwy .spm .ibw .sxm .jpk", rb"GWYP", _AS_TIFF),
    Unread("a Keyence VK file", ".vk4 .vk6 .vk7", rb"VK4_", _AS_TIFF),
    Unread("a Scanco volume", ".isq .aim", rb"CTDATA-HEADER", "export the slices as DICOM or TIFF"),
    Unread("an Amira volume", ".am", rb"# (AmiraMesh|Avizo)", "export it as NIfTI or TIFF"),
    Unread("an NRRD volume", ".nrrd .nhdr", rb"NRRD000", "convert it to NIfTI"),
    Unread("a MetaImage volume", ".mha .mhd", rb"ObjectType = Image", "convert it to NIfTI"),
    Unread("a MINC or FreeSurfer volume", ".mnc .mgh .mgz", advice="convert it to NIfTI"),
    Unread("an Analyze, ENVI or ERDAS image", ".img", rb".{344}ni1\0", "convert it to NIfTI or TIFF"),
    Unread("a zipped OME-Zarr image", ".ozx .zarr.zip", advice="unpack it first"),
    Unread("an HDF5 file", ".h5 .hdf5 .hdf .hspy .nxs", rb"\x89HDF", _AS_TIFF),
    Unread("a PDF document", ".pdf", rb"%PDF", _AS_TIFF, is_image=False),
    Unread("a vector drawing", ".svg .eps .ai", rb"%!PS", _AS_TIFF, is_image=False),
    Unread("a video", ".mp4 .mov .avi .mkv .wmv", rb"....ftyp|RIFF....AVI ", "export its frames", False),
    Unread("a ZIP archive", ".zip", rb"PK\x03\x04", "unpack it first", is_image=False),
)


def disguised(path: Path) -> Unread | None:
    return _by_name(path, _DISGUISED)


def unread_format(path: Path, head: bytes = b"") -> Unread | None:
    """Of a file that no reader takes. Its name comes first, since many formats share a container."""
    by_content = (each for each in _UNREAD if re.match(each.start, head, re.DOTALL))
    return _by_name(path, _UNREAD) or next(by_content, None)


def _by_name(path: Path, formats: tuple[Unread, ...]) -> Unread | None:
    name = path.name.lower()
    return next((each for each in formats if name.endswith(tuple(each.suffixes.split()))), None)
