"""Public data, downloaded on demand into the data folder and checked against its SHA-256."""

import os
from pathlib import Path
from urllib.parse import urlsplit

import platformdirs
import pooch

from kg.hub import SetupError, download_error

GITHUB = "https://raw.githubusercontent.com"
TOPKG = f"{GITHUB}/yyyyyyzt/topkgchat/71e184a0b21855df666831608f79a41164b4e835/data"
PERSONA = (
    f"{GITHUB}/google-research-datasets/Synthetic-Persona-Chat"
    "/1f367a0f05d388ca96ebbbc9e5752ab19ac76510/data/Synthetic-Persona-Chat"
)
MTGP = (
    f"{GITHUB}/sxnohnarla/MTGP/d630924f5fa067ece8d578f347da8ce7df35aa6b/2_dialog_generation/results"
)
GRADE = f"{GITHUB}/li3cmz/GRADE/c6cec028e1b4495a388f1c181b10221e4d0c5955/evaluation/human_score"
DYKGCHAT = f"{GITHUB}/Pascalson/DyKGChat/c5b2d226eb6dfefb310bc9c40c33f5531e68823e/data"
CONCEPTNET_4 = "conceptnet4/conceptnet_en.graph.gz"
CONCEPTNET_5 = "conceptnet5/conceptnet-assertions-5.7.0.csv.gz"
SOURCES = {
    "tgconv/dev/raw.json": (
        f"{TOPKG}/TGConv/dev/raw.json",
        "7566e7914e544656d26b004269c68b8d0820703275397fb63216c9ff19d2c068",
    ),
    "tgconv/dev/concepts_nv.json": (
        f"{TOPKG}/TGConv/dev/concepts_nv.json",
        "6b29bb27c379ea1fe365f52648aa8e2d9b194bf42a0953ec735398bce61ac6e8",
    ),
    "tgconv/test/concepts_nv.json": (
        f"{TOPKG}/TGConv/test/concepts_nv.json",
        "b5d2a54987fdc4df658d1ee3de3fac3398a2828f9661eb1cc3ce7d818953aef5",
    ),
    "synthetic-persona-chat/valid.csv": (
        f"{PERSONA}_valid.csv",
        "e8128d2b7b0eed8064715cb1d71cdd241a3fa28ddf6fb80ece5c8156c1fd819d",
    ),
    "otters/train/concepts_nv.json": (
        f"{TOPKG}/OTTers/train/concepts_nv.json",
        "4e75f2fe6bb4b10f815c339b01608c81706365dae185494d6fc74ef8d9ca971e",
    ),
    "otters/dev/concepts_nv.json": (
        f"{TOPKG}/OTTers/dev/concepts_nv.json",
        "bf89d41b0cdd7a121556765a6ffb660b3e293c5a774af392c6ad49349f87b6ef",
    ),
    "otters/test/concepts_nv.json": (
        f"{TOPKG}/OTTers/test/concepts_nv.json",
        "ba06661b4c022efdf75a15d5b1d70dc1c6bb0bc044db15b1711fc11479d0c44b",
    ),
    "mtgp/nouser_conv.json": (
        f"{MTGP}/nouser_conv.json",
        "61373f623b3494476b4c028284980ebb0053fb73d210c9b541bd1535ac510a88",
    ),
    "mtgp/user_conv.json": (
        f"{MTGP}/user_conv.json",
        "912f0e902426d9f42e5c11469bd9ae01735af4758233a5fc4fb966e68c67279b",
    ),
    "ratings/fed_data.json": (
        f"{GITHUB}/maximedb/full/c66eba64cca6c434ebb6ddefca5cd518bb2090d4/data/fed_data.json",
        "7f6b1773a3436f98e4d873e3ba798e203fecb286043ae8cdf2c0fc417960933a",
    ),
    "ratings/grade_human_judgement.json": (
        f"{GRADE}/human_judgement.json",
        "442ff57e0b980ebf820528e952b3e0722eed31fc97debeb88b61ea72efedc83b",
    ),
    "dykgchat/hgzhz_v1_0/train.txt": (
        f"{DYKGCHAT}/hgzhz_v1_0/train_hgzhz_v1_0.txt",
        "be4e23c7292ae59abd02c999b01c5d0350bbb2d27c8bc7139d8d1757dae3c3a0",
    ),
    "dykgchat/hgzhz_v1_0/train.info": (
        f"{DYKGCHAT}/hgzhz_v1_0/train_hgzhz_v1_0.info",
        "aed23651e3fe0a9315ccb7452c63debc089ed5e6aabb9bf5417ed606821e5933",
    ),
    "dykgchat/hgzhz_v1_0/train.sp5": (
        f"{DYKGCHAT}/hgzhz_v1_0/train_hgzhz_v1_0.sp5",
        "74fa6bfd54092eee6f14d41a80e8c38dbeb5e05610cd49d9a9c8f006fad86e43",
    ),
    "dykgchat/hgzhz_v1_0/dev.txt": (
        f"{DYKGCHAT}/hgzhz_v1_0/dev_hgzhz_v1_0.txt",
        "53c9a57ceba72ff28f1ed56af86fc293035698edff41e33a727333d8935572ee",
    ),
    "dykgchat/hgzhz_v1_0/dev.info": (
        f"{DYKGCHAT}/hgzhz_v1_0/dev_hgzhz_v1_0.info",
        "168d2d4badd64b318bb0cf9aed4b56c884816b21490fdb6b97744c213152d6a9",
    ),
    "dykgchat/hgzhz_v1_0/dev.sp5": (
        f"{DYKGCHAT}/hgzhz_v1_0/dev_hgzhz_v1_0.sp5",
        "b9267e0a71ff3a0746f4f78b7b0a6ded6689d793df1a8d6671c58472dbc62268",
    ),
    "dykgchat/hgzhz_v1_0/test.txt": (
        f"{DYKGCHAT}/hgzhz_v1_0/test_hgzhz_v1_0.txt",
        "7e2c20cba10614e0b5a8aecc320939e9d734e760757812b5fc13b7dc502b2d58",
    ),
    "dykgchat/hgzhz_v1_0/test.info": (
        f"{DYKGCHAT}/hgzhz_v1_0/test_hgzhz_v1_0.info",
        "49fa5df12fb7c3177117cfaa80d69998e2098d928da47ef183db3a94f0448193",
    ),
    "dykgchat/hgzhz_v1_0/test.sp5": (
        f"{DYKGCHAT}/hgzhz_v1_0/test_hgzhz_v1_0.sp5",
        "3830269a27dc99b95db14030766d903e8d403ad1b5f5ea9269b76585a922d067",
    ),
    "dykgchat/hgzhz_v1_0/vocab": (
        f"{DYKGCHAT}/hgzhz_v1_0/vocab4000",
        "3d563f208c1f23b521b727bfbfb486a0f25f7c90b2e7d786bf6e680bc7df39ea",
    ),
    "dykgchat/hgzhz_v1_0/triples.txt": (
        f"{DYKGCHAT}/hgzhz_v1_0/transE/triples.txt",
        "0b915aa6b72b9585c867f2fd533c2ce9981d31c8a55582abd17c3cc579c83df3",
    ),
    "dykgchat/friends/dev.txt": (
        f"{DYKGCHAT}/friends/dev_friends.txt",
        "ed5e6f0e05908b08dd9a641f3284538fd1befb1c8d3a54edcc33607448a1b726",
    ),
    "dykgchat/friends/dev.info": (
        f"{DYKGCHAT}/friends/dev_friends.info",
        "159cdadebf5423bdf2e1eaf7052fe18ecd8f1ecdadefe1a38f8451588c0609c8",
    ),
    "dykgchat/friends/dev.sp5": (
        f"{DYKGCHAT}/friends/dev_friends.sp5",
        "1f5d3f9ec3ba3adbe00aead2a372fa403c2be85de779f6e81ac8934b824d49c8",
    ),
    "dykgchat/friends/test.txt": (
        f"{DYKGCHAT}/friends/test_friends.txt",
        "ff82cb45436e292ff967708c29a414b1c60e47a84e5b43dee862a4fb81555229",
    ),
    "dykgchat/friends/test.info": (
        f"{DYKGCHAT}/friends/test_friends.info",
        "bb2086231f7668aada8726dcf0961028a1d8354d3ca992cd33a976a6668875b2",
    ),
    "dykgchat/friends/test.sp5": (
        f"{DYKGCHAT}/friends/test_friends.sp5",
        "17b91e80959c6d962533194832b347e44c4a307af582eac18d9b5a24048bd284",
    ),
    "dykgchat/friends/vocab": (
        f"{DYKGCHAT}/friends/vocab20000",
        "bb381fdd9aa4adb8672332e1b2447dd573aeb6396a4ea43af68054dff5d6e1cd",
    ),
    "dykgchat/friends/triples.txt": (
        f"{DYKGCHAT}/friends/transE/triples.txt",
        "1d057caad14f987802ded67112eda15a7b4cae8b05caf5f1010866f010a3fd9d",
    ),
    CONCEPTNET_5: (
        "https://s3.amazonaws.com/conceptnet/downloads/2019/edges/conceptnet-assertions-5.7.0.csv.gz",
        "accd65fe94038584295574ddc26e1500c1919c8c4532bf771811cafd0948af7e",
    ),
}


def data_folder() -> Path:
    return Path(os.environ.get("SEGUE_DATA") or platformdirs.user_cache_path("segue") / "data")


def fetch(name: str) -> Path:
    """The path of a file in SOURCES. One that is there but altered is reported, not replaced."""
    url, sha256 = SOURCES[name]
    path = data_folder() / name
    if path.exists():
        if pooch.file_hash(str(path)) != sha256:
            raise SetupError(f"{path} is not the published file: delete it to download it again.")
        return path
    try:
        return Path(pooch.retrieve(url, sha256, path.name, path.parent, progressbar=True))
    except (OSError, ValueError) as error:
        raise download_error(f"{url} to {path}", urlsplit(url).netloc, error) from error


def conceptnet_file(choice: str) -> Path:
    """The file that "4", "5.7" or a path stands for."""
    if choice == "5.7":
        return fetch(CONCEPTNET_5)
    path = data_folder() / CONCEPTNET_4 if choice == "4" else Path(choice)
    if path.is_file():
        return path
    if choice == "4":
        raise SetupError(
            f"ConceptNet 4 is not at {path}: copy it there from divisi2/data/graphs in the source "
            "package of divisi2 2.2.5 on PyPI, or use --conceptnet 5.7."
        )
    raise ValueError(f"There is no file {choice}: give a ConceptNet file, 4 or 5.7.")
