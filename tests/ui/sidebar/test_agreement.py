"""The line that says how well the marks agree."""


def test_it_follows_the_marks(app):
    line = app.find("marks_agreement")
    assert not line.isVisible()

    def mark(number, x, y):
        app.press(str(number))
        app.drag((x, y), (x + 25, y))
        app.settle()

    app.press("Shift+N")
    mark(1, 10, 20)
    mark(2, 75, 20)
    assert line.isVisible() and "second stroke" in line.text()
    mark(1, 10, 60)
    assert line.text() == "Marks agree 100%. Class 2 needs a second stroke to be judged."
    mark(2, 75, 60)
    assert line.text() == "Marks agree 100%."
    mark(2, 10, 100)
    assert "Class 2 is often taken for Class 1" in line.text()
    assert "Class 2: 6" in line.toolTip()
    for _ in range(4):
        app.press("Ctrl+Z")
    app.settle()
    assert not line.isVisible()
