from hereabouts.cli.output import show_table


def test_a_table_has_one_aligned_line_for_each_row_whatever_the_text(capsys):
    show_table(("zone", "reports", "note"), [("会議室", 12, None), ("[b]a\nb\x1b", 3, "x" * 200)])
    assert capsys.readouterr().out.splitlines() == [
        "zone     reports  note",
        "会議室   12       -",
        "[b]a b\ufffd  3        " + "x" * 200,
    ]
