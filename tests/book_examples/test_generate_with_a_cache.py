from book_examples import generate_with_a_cache


def test_it_sorts_eagerly_and_after_export(capsys):
    generate_with_a_cache.main()
    lines = capsys.readouterr().out.splitlines()
    assert lines[0].startswith("[7, 2, 9, 4] -> [2, 4, 7, 9, 11] ")
    assert lines[2].startswith("[5, 3, 0, 8] -> [0, 3, 5, 8, 11] ")
    assert lines[4] == "exported: [1, 3, 6, 11]"
