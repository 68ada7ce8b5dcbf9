from isofront.image import ClassStyle
from isofront.palette import PALETTE, SURROUNDINGS, complete_styles, hex_colour


def test_a_class_has_the_same_default_colour_whichever_others_there_are():
    assert complete_styles([2])[2] == complete_styles([0, 1, 2, 3])[2] == ClassStyle("Class 2", PALETTE[1])
    assert complete_styles([0, 1])[0] == ClassStyle("Surroundings", SURROUNDINGS)


def test_given_styles_are_kept_and_no_default_repeats_them():
    styles = complete_styles([1, 2, 11], {1: ClassStyle("Tumour"), 2: ClassStyle("", PALETTE[0])})
    assert [style.name for style in styles.values()] == ["Tumour", "Class 2", "Class 11"]
    assert styles[2].colour == PALETTE[0]
    assert len({style.colour for style in styles.values()}) == 3


def test_more_classes_than_colours_all_get_one():
    assert {style.colour for style in complete_styles(range(1, 40)).values()} == set(PALETTE)
    assert hex_colour((0, 10, 255)) == "#000aff"
