import pytest

from isofront import InputError, Source
from isofront.cohort.cases import cases_in_table, check_names

CLEAN = "name,image,seeds\nA,a/t1.nii,a/s.nii\nRené 2,b c.nii,\n"


def cases(tmp_path, text):
    (tmp_path / "table.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    found = cases_in_table(tmp_path / "table.csv")
    check_names(found, ["index.html"])
    return [(case.name, case.images, case.own) for case in found]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("/", "\\"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("name,image,seeds", '"Name","IMAGE"," Seeds "'),
        CLEAN.replace("\n", ",,\n,,,,\n\n"),
        "Image\nStudy 7; week 2, left\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\nR", "\nname,image,seeds\nR"),
        "age;seeds;image;name\n3,5;a/s.nii;a/t1.nii;A\n4,5;;b c.nii;René 2",
    ],
)
def test_a_table_as_people_save_it(tmp_path, text):
    assert cases(tmp_path, text) == [
        ("A", (tmp_path / "a/t1.nii",), {"seeds": [Source(tmp_path / "a/s.nii")]}),
        ("René 2", (tmp_path / "b c.nii",), {}),
    ]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("image\na,b.nii.gz\n007.png", ["a,b", "007"]),
        ("image\ndata/01/mr/t1.nii\ndata/02/mr/t1.nii", ["01", "02"]),
        ("image,name\na.nii,\nb.nii,N\xa0A", ["a", "N\xa0A"]),
    ],
)
def test_names_come_from_the_paths(tmp_path, text, names):
    assert [name for name, *_ in cases(tmp_path, text)] == names


def test_a_series_number_as_pandas_writes_it(tmp_path):
    (tmp_path / "table.csv").write_text("image,series\na,3.0\nb,\nc,1.2.30.0")
    assert [case.series for case in cases_in_table(tmp_path / "table.csv")] == ["3", None, "1.2.30.0"]


def test_further_images_are_channels(tmp_path):
    assert cases(tmp_path, "Image 2,image\nb.nii,a.nii")[0][1] == (tmp_path / "a.nii", tmp_path / "b.nii")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("name,file\na,a.nii", "no header with an image column"),
        ("image\n\n", "no rows"),
        ("image,seed\na.nii,s.nii", "'seed' and none called seeds"),
        ("image,brain mask\na.nii,s.nii", "none called mask"),
        ("image,roi\na.nii,r.nii.gz", "'roi' .* holds paths"),
        ("image,atlas\na.nii,\nb.nii,table.csv", "'atlas' .* holds paths"),
        ("image,,age\na.nii,RS.dcm::GTV,3", "holds paths"),
        ('image,box\na.nii,"3,4,5,6"', "Line 2 .* not a box"),
        ("image,background\na.nii,fat", "Line 2 .* class number"),
        ("image,Image\na.nii,b.nii", "two columns"),
        ("name,image\nSmith, J,a.nii", "Line 2 .* 3 cells"),
        ("name,image\na,a.nii\nb,", "Line 3 .* no image"),
        ('name,image\na,"a.nii\nb,b.nii', "quotes"),
        (CLEAN.encode("utf-16"), "UTF-8"),
        ("name,image\nÉ,a.nii\ne\u0301,b.nii", r"duplicate \(line 2 and line 3\)"),
        ("image\na.nii\na.nii", "duplicate"),
        ("name,image\nIndex.html,a.nii", "study's own files"),
        *[
            (f"name,image\n{name},a.nii", "cannot be a folder")
            for name in ("..", "../x", "/tmp/x", "a\\b", "x" * 300)
        ],
    ],
)
def test_a_table_that_cannot_be_trusted_is_refused(tmp_path, text, words):
    with pytest.raises(InputError, match=words):
        cases(tmp_path, text)


@pytest.mark.parametrize("footer", ["Total,2", "mean,,41.5", ",Average:,41.5"])
def test_a_row_of_totals_is_no_case(tmp_path, footer):
    found = cases(tmp_path, f"name,image,age\na,a.nii,40\nmean,mean.nii,43\n{footer}")
    assert [name for name, *_ in found] == ["a", "mean"]


def test_strokes_and_priors_are_used_and_facts_are_passed_over(tmp_path):
    (tmp_path / "p1").mkdir()
    text = "image,Strokes,prior,subject,date,diameter,# truth\np1/a.nii,s.nii,p.nii,p1,1/2/2020,12.5,t.nii"
    assert cases(tmp_path, text)[0][2] == {
        "seeds": [Source(tmp_path / "s.nii")],
        "prior": Source(tmp_path / "p.nii"),
    }
