"""Who is in which file, from folders, names and manifests."""

import csv

import numpy as np
import pytest
from scans.encoders import image, lines, random_depth, random_mesh

from facet3d.errors import DatasetError, UsageError
from facet3d.scans import find_scans, is_manifest, load_dataset

ROWS = lines(random_mesh(0, 600)[0]).encode()
LANDMARKS = lines(random_mesh(0, 68)[0]).encode()
PHOTO = np.zeros((4, 4, 3), np.uint8)


@pytest.fixture
def folder(tmp_path):
    def make(*names):
        for item in names:
            name, content = item if isinstance(item, tuple) else (item, b"")
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path

    return make


def listing(dataset):
    return [(entry.person, entry.session, entry.path.name) for entry in dataset]


def test_a_folder_to_a_person_in_natural_order(folder):
    dataset = load_dataset(
        folder("007/scan10.PLY", "007/Scan2.obj", "007/scan.face", "7/a.abs.gz", "loose.ply")
    )
    assert listing(dataset) == [
        ("007", "1", "scan.face"),
        ("007", "2", "Scan2.obj"),
        ("007", "3", "scan10.PLY"),
        ("7", "1", "a.abs.gz"),
    ]
    assert dataset.summary() == "2 people, 4 scans (1 to 3 each), 1 file skipped; layout: folders"


def test_session_folders(folder):
    root = folder(
        "ada/day10/head3d.obj", "ada/day2/depth/1.png", "ada/day2/depth/2.png", "bo/day2/head3d.obj"
    )
    assert listing(load_dataset(root)) == [
        ("ada", "day2", "1.png"),
        ("ada", "day2", "2.png"),
        ("ada", "day10", "head3d.obj"),
        ("bo", "day2", "head3d.obj"),
    ]


def test_one_subfolder_each_is_not_a_session(folder):
    assert [entry.session for entry in load_dataset(folder("ada/scans/a.ply", "ada/scans/b.ply"))] == [
        "1",
        "2",
    ]


def test_what_lies_beside_scans_is_skipped(folder):
    scans = [
        ("a/1.png", image(random_depth(0), "PNG")),
        ("a/2.txt", ROWS),
        "a/3.obj",
        ("a/4.png", b"\x89PNG cut"),
    ]
    scans += [("a/5.tif", image(random_depth(0), "TIFF")), ("a/6.xyz", LANDMARKS), "a/7_Depth.raw"]
    others = {
        "a picture or texture": [
            ("a/skin.png", image(PHOTO, "PNG")),
            ("a/photo.tif", image(PHOTO, "TIFF")),
            ("a/1_ir.png", image(random_depth(0), "PNG")),
            ("a/8.depth.png", image(random_depth(0), "PNG")),
            ("a/8.shaded.png", image(PHOTO, "PNG")),
            *["a/3.jpg", "a/3.mtl", "a/7_Color.raw"],
        ],
        "landmarks": [
            "a/3.lm3",
            ("a/marks.pts", LANDMARKS),
            ("a/3_landmarks.xyz", LANDMARKS),
            "a/landmarks/3.ply",
        ],
        "hidden": ["a/._3.obj", "a/.DS_Store", "a/Thumbs.db"],
        "a camera file": ["a/intrinsics.json", "a/7_Depth_metadata.csv"],
        "text without points": [("a/notes.txt", "Scanned on 3 May 2024.\nConsent given.\n")],
        "not a scan format": ["a/consent.pdf"],
        "the same scan in another format": ["a/3.stl"],
    }
    root = folder(*scans, *(item for items in others.values() for item in items))
    dataset = load_dataset(root)
    assert [entry.path.name[0] for entry in dataset] == list("1234567")
    expected = {
        item[0] if isinstance(item, tuple) else item: why for why, items in others.items() for item in items
    }
    assert {path.relative_to(root).as_posix(): reason for path, reason in dataset.skipped} == expected
    assert root / "a/3.stl" in find_scans(root)[0]


def test_links_are_followed_but_not_in_circles(folder):
    root = folder("set/ada/1.ply", "elsewhere/1.ply")
    try:
        (root / "set/bo").symlink_to(root / "elsewhere")
        (root / "set/ada/up").symlink_to(root / "set")
    except OSError:
        pytest.skip("this account cannot make links")
    assert listing(load_dataset(root / "set")) == [("ada", "1", "1.ply"), ("bo", "1", "1.ply")]


# Each person's files, in the order expected.
DATABASES = {
    "frgc": {
        "02463": ["Spring2003range/02463d99.abs.gz", "Fall2003range/02463d546.abs"],
        "04201": ["04201d1.abs"],
    },
    "bosphorus": {
        "bs000": [f"bs000/bs000_{name}.bnt" for name in ("N_N_0", "N_N_1", "CAU_A22A25_0", "E_HAPPY_0")]
    },
    "casia": {"001": ["001/001-001.wrl", "001/001-002.wrl"], "002": ["002/002-001.wrl"]},
    "gavab": {"cara2": ["cara2_frontal1.wrl", "cara2_abajo.wrl"], "cara12": ["cara12_risa.wrl"]},
    "bu3dfe": {
        "F0001": ["F0001/F0001_NE00WH_F3D.wrl", "F0001/F0001_AN01WH_F3D.wrl"],
        "M0001": ["M0001/M0001_NE00AE_F3D.wrl"],
    },
    "texas": {
        "001": ["Clean_0002_001_20050913115022_Range.png"],
        "002": ["Clean_0001_002_20050913115022_Range.png"],
    },
}


@pytest.mark.parametrize("layout", DATABASES)
def test_databases_by_name_and_recognised(layout, folder):
    expected = [(person, name) for person, names in DATABASES[layout].items() for name in names]
    root = folder(*(name for _, name in expected))
    for dataset in load_dataset(root), load_dataset(root, layout=layout.upper()):
        assert dataset.layout == layout
        assert [(entry.person, entry.path.relative_to(root).as_posix()) for entry in dataset] == expected


def test_names_that_only_resemble_a_databases(folder):
    assert load_dataset(folder("ada/001-001.wrl", "bo/001-001.wrl")).people == ["ada", "bo"]


def test_columns_that_layouts_know(folder):
    root = folder("b/bs001_YR_R45_0.bnt", "b/bs001_E_HAPPY_0.bnt", "b/bs001_O_GLASSES_0.bnt")
    folder("u/F0001_HA04WH_F3D.wrl", "u/F0001_HA04WH_RAW.wrl")
    known = [
        [entry.columns[name] for name in ("expression", "pose", "occlusion")]
        for entry in load_dataset(root / "b")
    ]
    assert known == [
        ["happy", "frontal", "none"],
        ["neutral", "frontal", "glasses"],
        ["neutral", "YR_R45", "none"],
    ]
    assert [entry.columns for entry in load_dataset(root / "u")] == [
        {"expression": "happy", "intensity": "04"}
    ]


@pytest.mark.parametrize(
    "pattern",
    [
        "{person}_{session}_{pose}.ply",
        "*/{Person}_{session}_{pose}",
        r"(?P<person>\w+)_(?P<session>\d+)_(?P<pose>\w+)",
    ],
)
def test_patterns(pattern, folder):
    root = folder("x/van_dyke_10_up.ply", "x/van_dyke_9_down.PLY", "x/007_1_up.ply", "x/other.ply")
    dataset = load_dataset(root, pattern=pattern)
    found = [(entry.person, entry.session, entry.columns["pose"]) for entry in dataset]
    assert found == [("007", "1", "up"), ("van_dyke", "9", "down"), ("van_dyke", "10", "up")]
    assert [path.name for path, _ in dataset.skipped] == ["other.ply"]


@pytest.mark.parametrize(
    ("options", "error", "cause"),
    [
        ({}, DatasetError, "1 .not in a person's folder.*--pattern"),
        ({"layout": "frgc"}, DatasetError, "its name does not fit"),
        ({"layout": "lfw"}, UsageError, "Choose from folders, frgc"),
        ({"pattern": "{name}.ply"}, DatasetError, "needs {person}"),
        ({"pattern": "(?P<person>"}, DatasetError, "cannot be used"),
    ],
)
def test_folders_that_cannot_be_understood(options, error, cause, folder):
    with pytest.raises(error, match=cause):
        load_dataset(folder("ada_1.ply"), **options)


@pytest.mark.parametrize(
    "text",
    [
        "path,person,session,pose\ns/b.ply,007,10,up\ns/a.ply,Zoë Ng,1,\ns/c.ply,007,2,down\n",
        "\ufeffScans, May\r\n\r\nPose;Subject ID; File ;SESSION\r\nup;007;s\\b.ply;10\r\n;;;\r\n"
        ";Zoe\u0308\u00a0Ng;s\\a.ply;1\r\ndown; 007 ;s\\c.ply;2,0\r\n;;;\r\n",
        '# by hand\npath\tperson\tsession\tpose\t\n"s/b.ply"\t007\t1.0E+01\tup\n./s/a.ply\tZoë Ng\t1\n'
        "# later\npath\tperson\tsession\tpose\t\ns/c.ply\t007\0\t2\tdown",
    ],
    ids=["clean", "spreadsheet", "typed"],
)
def test_manifests_as_people_save_them(text, folder):
    root = folder("s/a.ply", ("list.csv", text), ("points.csv", b"x,y,z\n" + ROWS))
    found = [
        (entry.path, entry.person, entry.session, entry.columns) for entry in load_dataset(root / "list.csv")
    ]
    assert found == [
        (root / "s/c.ply", "007", "2", {"pose": "down"}),
        (root / "s/b.ply", "007", "10", {"pose": "up"}),
        (root / "s/a.ply", "Zoë Ng", "1", {"pose": ""}),
    ]
    assert is_manifest(root / "list.csv")
    assert not is_manifest(root / "points.csv")


@pytest.mark.parametrize(
    "sessions",
    [
        ("2023-12-31", "2024-01-15"),
        ("31/12/2023", "15/01/2024"),
        ("12/31/2023", "1/15/2024"),
        ("31.12.23 9:30", "15.01.24 08:00"),
        ("31 Dec 2023", "January 15, 2024"),
        ("visit 9", "Visit 10"),
        ("Fall 2003", "Spring 2004"),
        ("Spring2003", "Fall2003"),
    ],
)
def test_sessions_are_put_in_order_of_time(sessions, folder):
    rows = [f"b.ply;ada;{sessions[0]}", f"a.ply;ada;{sessions[1]}"]
    for order in rows, rows[::-1]:
        root = folder("a.ply", ("list.csv", "\n".join(["path;person;session", *order])))
        assert tuple(entry.session for entry in load_dataset(root / "list.csv")) == sessions


def test_sessions_without_numbers_keep_the_manifests_order(folder):
    root = folder("a.ply", ("list.csv", "path,person,session\nb.ply,ada,before\na.ply,ada,after\n"))
    assert [entry.session for entry in load_dataset(root / "list.csv")] == ["before", "after"]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("", "lists no scans"),
        ("a.ply,,1", "line 2 has no person"),
        ("a.ply,Ng, Zoe,1", "line 2 has more cells"),
        ('a.ply,"ada,1\nb.ply,bo,1', "line 2 opens a quote"),
        ("a.ply,ada,1\n./a.ply,bo,1", "lines 2 and 3 both list a.ply"),
        ("a.ply,Ada,1\nb.ply,ada,2", "line 3 has 'ada'"),
        ("a.ply,ada,01/02/2024\nb.ply,ada,02/01/2024", "day or the month"),
        ("elsewhere.ply,ada,1", "None of the files"),
        ("a.ply,Zoë,1", 'Save it as "CSV UTF-8"'),
    ],
)
def test_manifests_that_cannot_be_understood(rows, cause, folder):
    root = folder("a.ply", ("list.csv", f"path,person,session\n{rows}\n".encode("cp1252")))
    with pytest.raises(DatasetError, match=cause):
        load_dataset(root / "list.csv")


def test_the_command_writes_a_manifest_that_loads_the_same(folder, cli):
    root = folder("set/=SUM(1)/1.ply", "set/Zoë, Ng/2.ply", "set/007/1.ply", "set/007/1.jpg", "lists/keep")
    run = cli("dataset", root / "set", "--out", root / "lists/all.csv", "--json")
    assert run.status == 0
    assert (run.records[0]["people"], run.records[0]["scans"], len(run.records[0]["skipped"])) == (3, 3, 1)
    with (root / "lists/all.csv").open(encoding="utf-8-sig") as file:
        assert list(csv.reader(file))[:3] == [
            ["path", "person", "session"],
            ["../set/007/1.ply", "007", "1"],
            ["../set/=SUM(1)/1.ply", "'=SUM(1)", "1"],
        ]
    assert listing(load_dataset(root / "lists/all.csv")) == listing(load_dataset(root / "set"))


def test_the_command_shows_what_is_missing_and_overwrites_only_manifests(folder, cli):
    root = folder("a.ply", ("list.csv", "path,person\na.ply,ada\ngone.ply,ada\n"), ("scan.csv", ROWS))
    run = cli("dataset", root / "list.csv")
    assert "1 person, 2 scans" in run.stdout
    assert "gone.ply" in run.stdout
    assert cli("dataset", root / "list.csv", "--out", root / "scan.csv").status == 2
    assert (root / "scan.csv").read_bytes() == ROWS
    assert cli("dataset", root / "nowhere").status == 2
