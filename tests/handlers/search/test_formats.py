"""Each file is written by the format's usual library, and read back as passages."""

import csv
import io
import zipfile
from datetime import datetime
from html import escape
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from react_engine.documents import pdf, reader, xlsx
from react_engine.extraction.documents import read_documents
from react_engine.handlers.search.passages import MAX_PASSAGE_BYTES, Passage, read_passages

docx = pytest.importorskip("docx")
openpyxl = pytest.importorskip("openpyxl")
platypus = pytest.importorskip("reportlab.platypus")

FAQ = [
    ("Can I bring a pet?", 'Dogs, cats & rabbits travel free; "large" dogs need a muzzle.'),
    ("How do I change a booking?", " ".join(["Open the booking page and pick another sailing."] * 5)),
    ("可以开发票吗？", "可以，请在订单页面申请电子发票。" * 4),
]
HEADER = ("Question", "Answer")


def format_csv(rows, delimiter=","):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter).writerows(rows)
    return buffer.getvalue()


def write_text(name, text):
    Path(name).write_bytes(text.encode())
    return Path(name)


def write_xlsx(rows, configure=lambda sheet: None):
    workbook = openpyxl.Workbook()
    for row in rows:
        workbook.active.append(row)
    configure(workbook.active)
    workbook.save("faq.xlsx")
    return Path("faq.xlsx")


def write_docx(paragraphs=(), rows=()):
    document = docx.Document()
    for text, style in paragraphs:
        document.add_paragraph(text, style)
    table = document.add_table(0, 2)
    for row in rows:
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.text = text
    document.save("faq.docx")
    return Path("faq.docx")


def create_pdf_paragraph(text, size=10):
    from reportlab.lib.styles import ParagraphStyle
    from reportlab.pdfbase import cidfonts, pdfmetrics

    pdfmetrics.registerFont(cidfonts.UnicodeCIDFont("STSong-Light"))
    font = {"fontName": "Helvetica"} if text.isascii() else {"fontName": "STSong-Light", "wordWrap": "CJK"}
    return platypus.Paragraph(escape(text), ParagraphStyle("", fontSize=size, leading=1.2 * size, spaceAfter=6, **font))


def write_pdf(flowables):
    def draw_footer(canvas, document):
        canvas.drawString(300, 20, str(document.page))

    platypus.SimpleDocTemplate("faq.pdf").build(flowables, onFirstPage=draw_footer, onLaterPages=draw_footer)
    return Path("faq.pdf")


def write_pdf_table():
    rows = [[create_pdf_paragraph(text) for text in row] for row in (HEADER, *FAQ)]
    style = [("GRID", (0, 0), (-1, -1), 1, "black")]
    return write_pdf(
        [
            platypus.Table(rows[:2], [150, 250], style=style),
            platypus.PageBreak(),
            platypus.Table(rows[2:], [150, 250], style=style),
        ]
    )


def format_entries(template, encode=str):
    return "".join(template.format(*map(encode, entry)) for entry in FAQ)


def create_scan():
    from PIL import Image

    Image.new("L", (20, 20)).save("scan.png")
    return platypus.Image("scan.png")


WRITERS = {
    "markdown": lambda: write_text("faq.md", format_entries("## {}\n\n{}\n\n")),
    "markdown table": lambda: write_text("faq.md", "| Q | A |\n|---|---|\n" + format_entries("| {} | {} |\n")),
    "text": lambda: write_text("faq.txt", format_entries("{}\r\n{}\r\n\r\n")),
    "labelled text": lambda: write_text("faq.txt", format_entries("Q: {}\nA: {}\n")),
    "csv": lambda: write_text("faq.csv", format_csv([HEADER, *FAQ])),
    "tsv": lambda: write_text("faq.tsv", format_csv([HEADER, *FAQ], "\t")),
    "csv with semicolons, BOM, title and blank rows": lambda: write_text(
        "FAQ.CSV", "\ufeff" + format_csv([["Our FAQ, May"], [], HEADER, FAQ[0], ["", ""], *FAQ[1:], HEADER], ";")
    ),
    "csv without header": lambda: write_text("faq.csv", format_csv(FAQ, "|")),
    "csv with unknown header": lambda: write_text("faq.csv", format_csv([("Kysymys", "Vastaus"), *FAQ], ";")),
    "csv with other columns": lambda: write_text(
        "faq.csv",
        format_csv([("ID", "答案（必填）", "*標準問題"), *((7, answer, question) for question, answer in FAQ)]),
    ),
    "xlsx": lambda: write_xlsx([["Our FAQ"], [], *([None, *row] for row in (HEADER, *FAQ))]),
    "html": lambda: write_text(
        "faq.html", "<nav>Home</nav><script>x()</script>" + format_entries("<h2>{}</h2><p>\n{}</p>", escape)
    ),
    "html details": lambda: write_text("faq.htm", format_entries("<details><summary>{}</summary>{}</details>", escape)),
    "html table": lambda: write_text(
        "faq.html", "<table><tr><th>Question<th>Answer" + format_entries("<tr><td>{}<td>{}", escape) + "</table>"
    ),
    "docx": lambda: write_docx([pair for entry in FAQ for pair in zip(entry, ("Heading 2", None), strict=True)]),
    "docx without styles": lambda: write_docx([(text, None) for entry in FAQ for text in entry]),
    "docx table": lambda: write_docx(rows=[HEADER, *FAQ]),
    "pdf": lambda: write_pdf([part for entry in FAQ for part in map(create_pdf_paragraph, entry, (14, 10))]),
    "pdf in one font size": lambda: write_pdf([create_pdf_paragraph(text) for entry in FAQ for text in entry]),
    "pdf table": write_pdf_table,
}


@pytest.mark.parametrize("name", WRITERS)
def test_faq_has_the_same_passages_in_every_format(name):
    passages, errors = read_passages(WRITERS[name]())
    assert errors == []
    assert [passage._replace(page=None) for passage in passages] == [Passage((q,), answer) for q, answer in FAQ]


@pytest.mark.parametrize("name", ["html", "docx", "docx table", "pdf", "xlsx"])
def test_extraction_uses_the_same_readers(name):
    text_key = "answer" if name == "xlsx" else "text"
    text = "\n".join(document.text for document in read_documents([WRITERS[name]()], text_key))
    assert all(answer in text for _, answer in FAQ)


@pytest.mark.parametrize(
    ("name", "text", "expected_error"),
    [
        ("a.csv", "Question,Answer,Reply\nPets?,No,Yes", "a.csv:1: the answer column is ambiguous"),
        ("a.csv", "Question,Answer\nPets?,No, sorry", "a.csv:2: the row has 3 cells and the header 2"),
        ("a.csv", 'Question,Answer\nPets?,"No\nWifi?,Yes', "a.csv:2: not valid CSV"),
        ("a.csv", "a1,b1;c1\na2,b2;c2", "a.csv: the delimiter is ambiguous: ',' and ';'"),
        ("a.csv", "Question,Answer\n\nPets?,", "a.csv:3: the question 'Pets?' has no answer"),
        ("a.docx", "text", "a.docx: not a readable .docx file"),
        ("a.xlsx", "", "a.xlsx: not a readable .xlsx file"),
        ("a.pdf", "text", "a.pdf: not a readable .pdf file"),
        ("a.html", "<body><script>render()</script></body>", "a.html: the file has no text"),
        ("a.xls", "text", "a.xls: unsupported file type"),
    ],
)
def test_bad_file_gets_an_error_that_names_the_cause(name, text, expected_error):
    passages, (error,) = read_passages(write_text(name, text))
    assert passages == []
    assert str(error).startswith(expected_error)


def test_scanned_pages_are_reported_and_other_pages_are_numbered():
    assert "no text layer, as in a scan" in str(read_passages(write_pdf([create_scan()]))[1][0])
    passages, (error,) = read_passages(write_pdf([create_scan(), platypus.PageBreak(), create_pdf_paragraph("Open.")]))
    assert passages == [Passage((), "Open.", 2)]
    assert "no text layer on page 1" in str(error)


def test_pdf_short_lines_bold_sentences_and_small_footers():
    from reportlab.pdfgen.canvas import Canvas

    long_line = "Delivery within the country takes three to five business days from the day of payment."
    lines = [(long_line, ""), ("Standard: $5", ""), ("Express: $9", ""), ("Sales are final.", "-Bold"), ("Ask us.", "")]
    canvas = Canvas("a.pdf")
    for index, (text, weight) in enumerate([("Fees", "-Bold"), *lines]):
        canvas.setFont(f"Helvetica{weight}", 10)
        canvas.drawString(50, 700 - 12 * index, text)
    canvas.setFont("Helvetica", 7)
    canvas.drawString(50, 20, "Printed on 1/2/31")
    canvas.save()
    expected_text = f"{long_line} Standard: $5\nExpress: $9\nSales are final.\nAsk us."
    assert read_passages(Path("a.pdf")) == ([Passage(("Fees",), expected_text, 1)], [])


def test_size_limits(monkeypatch):
    monkeypatch.setattr(pdf, "MAX_PAGES", 1)
    monkeypatch.setattr(xlsx, "MAX_CELLS", 3)
    assert "2 pages; the limit is 1" in str(read_passages(write_pdf_table())[1][0])
    assert "spans A1:B4, more than 3 cells" in str(read_passages(write_xlsx([HEADER, *FAQ]))[1][0])
    monkeypatch.setattr(reader, "MAX_UNCOMPRESSED_BYTES", 2**20)
    with zipfile.ZipFile("a.docx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", " " * 2**21)
    assert "the uncompressed size exceeds 1 MB" in str(read_passages(Path("a.docx"))[1][0])


def test_merged_cells_apply_to_each_row():
    def merge_cells(sheet):
        for cells in ("A2:A4", "B2:B3", "D2:D3"):
            sheet.merge_cells(cells)

    rows = [
        ("分类", "标准问", "相似问", "答案"),
        ("会员", "如何注销", "怎么销户", "联系客服。"),
        (None, None, "删除账号"),
    ]
    assert read_passages(write_xlsx([*rows, (None, "会员费", None, "免费。")], merge_cells))[0] == [
        Passage(("会员", "如何注销"), "联系客服。", None, ("怎么销户", "删除账号")),
        Passage(("会员", "会员费"), "免费。"),
    ]


def test_spreadsheet_row_is_a_record_with_displayed_values():
    def set_formats(sheet):
        for cell, number_format in zip(sheet[3], ("00000", '"$"#,##0.00', "0%"), strict=False):
            cell.number_format = number_format

    rows = [["Prices"], ["Code", "Price", "Discount", "Until"], [42, 4.9, 0.07, datetime(2031, 5, 1)]]
    passages, _ = read_passages(write_xlsx(rows, set_formats))
    assert passages[-1].text == "Code: 00042; Price: $4.90; Discount: 7%; Until: 2031-05-01"


@pytest.mark.parametrize(
    ("value", "number_format", "expected_text"),
    [
        (15, '0"%"', "15%"),
        (35, '0"元/天"', "35元/天"),
        (40, '#,##0.00 "CHF"', "40.00 CHF"),
        (90, '"HK$"#,##0', "HK$90"),
        (5, '_("$"* #,##0.00_);_("$"* (#,##0.00)', "$5.00"),
        (5, r"#,##0.00\ [$€-407]", "5.00 €"),
        (2.5, 'General" kg"', "2.5 kg"),
        (5000, '0,"K"', "5000"),
        (5, '[>=1000]0"+";0', "5"),
    ],
)
def test_number_format_labels_are_kept(value, number_format, expected_text):
    def set_format(sheet):
        sheet["A1"].number_format = number_format

    assert read_passages(write_xlsx([[value]], set_format))[0] == [Passage((), expected_text)]


def test_hidden_columns_and_strikethrough_cells_are_not_read():
    def format_sheet(sheet):
        sheet.column_dimensions.group("B", "C", hidden=True)
        sheet["D2"].font = openpyxl.styles.Font(strike=True)

    rows = [["Service", "Cost", "Margin", "Offer", "Price"], ["Microchip", 4, 21, 20, 25]]
    assert read_passages(write_xlsx(rows, format_sheet))[0] == [Passage((), "Service: Microchip; Price: 25")]


@pytest.mark.parametrize(
    "rows", [[("Monday", "8:00-18:00"), ("Sunday", "Closed")], [("Cats", "Yes"), ("Snakes", "No"), ("Dogs", "Yes")]]
)
def test_first_row_of_key_value_table_is_not_a_header(rows):
    expected_text = "\n".join(f"- {key}: {value}" for key, value in rows)
    assert read_passages(write_docx(rows=rows))[0] == [Passage((), expected_text)]


def test_docx_strikethrough_is_dropped_and_superscript_is_marked():
    document = docx.Document()
    paragraph = document.add_paragraph("The fee is ")
    paragraph.add_run("$20 ").font.strike = True
    paragraph.add_run("$35").font.strike = False
    for digit in "12":
        paragraph.add_run(digit).font.superscript = True
    document.save("a.docx")
    assert read_passages(Path("a.docx"))[0] == [Passage((), "The fee is $35^12")]


@pytest.mark.parametrize(
    ("html", "expected_text"),
    [
        ("$120<sup>1</sup> from the 1<sup>st</sup>", "$120^1 from the 1st"),
        ("<strike>$20</strike> $35", "$35"),
        ("<a href='tel:5550101'>Call us</a>", "Call us (5550101)"),
        ("<table><tr><th>Pet<th>Treated<tr><td>Snake<td><img alt='No'></table>", "- Pet: Snake; Treated: No"),
    ],
)
def test_html_inline_markup_keeps_its_meaning(html, expected_text):
    assert read_passages(write_text("a.html", html))[0] == [Passage((), expected_text)]


def test_docx_tracked_changes_are_accepted():
    document = docx.Document()
    paragraph = document.add_paragraph("Within ")
    for tag, text in (("w:del", "30 days."), ("w:ins", "14 days.")):
        change = docx.oxml.OxmlElement(tag)
        change.append(paragraph.add_run(text)._r)
        paragraph._p.append(change)
    document.save("a.docx")
    assert read_passages(Path("a.docx"))[0] == [Passage((), "Within 14 days.")]


def test_html_links_lists_and_spanning_cells():
    html = (
        "<main><h1>Fees</h1>See <a href='https://example.com/fees'>the list</a>:<ul><li><p>cards<li>cash</ul>"
        "<table><tr><th>Zone<th>Fee<tr><td>A<td rowspan=2>$5<tr><td>B</table></main><footer>Imprint</footer>"
    )
    expected_text = "See the list (https://example.com/fees):\n- cards\n- cash\n- Zone: A; Fee: $5\n- Zone: B; Fee: $5"
    assert read_passages(write_text("a.html", html))[0] == [Passage(("Fees",), expected_text)]


def test_markdown_structure():
    text = (
        "---\ntitle: Help\n---\n<!-- draft -->\nFees\n====\n\nWe take:\n\n- **cards**\n\n- cash\n\n"
        "Is it free?\n\nYes.\n\n---\n\n## Code ##\n```\n# comment\n```\n# Open all day\n"
    )
    assert read_passages(write_text("a.md", text))[0] == [
        Passage(("Help", "Fees"), "We take:\n- cards\n- cash"),
        Passage(("Help", "Fees", "Is it free?"), "Yes."),
        Passage(("Help", "Fees", "Code"), "# comment"),
        Passage(("Help",), "Open all day"),
    ]


def test_each_part_of_a_long_table_has_the_lead_in_and_column_names():
    passages, _ = read_passages(write_text("a.md", "Delivery:\n| city | days |\n|---|---|\n" + "| 北京 | 2 |\n" * 200))
    assert all(passage.text.startswith("Delivery:\n- city: 北京; days: 2") for passage in passages)
    assert sum(passage.text.count("北京") for passage in passages) == 200


@given(st.lists(st.sampled_from(["\n", "\n\n", "- ", ":", "。", "?", " ", "中" * 150, "word " * 70, "---", "\n```\n"])))
def test_passages_are_bounded_and_lose_no_text(parts):
    passages, _ = read_passages(write_text("a.md", "".join(parts)))
    assert all(0 < len(passage.text.encode()) <= MAX_PASSAGE_BYTES for passage in passages)
    assert str(passages).count("中") >= "".join(parts).count("中")


@pytest.mark.parametrize(
    "name",
    [
        "Internal notes",
        "internal_cost",
        "PrivateComments",
        "Notes (private)",
        "Staff only",
        "内部备注",
        "內部備註",
        "备注（不对外）",
    ],
)
def test_internal_column_is_omitted_and_reported(name):
    rows = [("Customer asks", "What we say", name), ("Late fee", "It is $5", "waive on request")]
    (passage,), (warning,) = read_passages(write_text("a.csv", format_csv(rows)))
    assert passage.text == "Customer asks: Late fee; What we say: It is $5"
    assert repr(name) in warning.cause


@pytest.mark.parametrize("name", ["Internal storage", "Private room", "International", "Notes", "内部尺寸"])
def test_product_attribute_column_is_indexed(name):
    (passage,), errors = read_passages(write_text("a.csv", format_csv([("Item", "Price", name), ("A", "5", "large")])))
    assert passage.text.endswith(f"{name}: large")
    assert not errors


def test_internal_answer_column_is_not_an_answer():
    path = write_text("a.csv", "Question,Answer,Answer (internal)\nOpen?,Yes,Stall")
    assert read_passages(path)[0] == [Passage(("Open?",), "Yes")]


def test_merged_cell_applies_to_each_column():
    rows = [("Room", "Weekday", "Weekend"), ("Single", "$80", ""), ("Double", "$90", "$120")]
    style = [("GRID", (0, 0), (-1, -1), 1, "black"), ("SPAN", (1, 1), (2, 1))]
    platypus.SimpleDocTemplate("a.pdf").build([platypus.Table(rows, style=style)])
    for path in (write_xlsx(rows, lambda sheet: sheet.merge_cells("B2:C2")), Path("a.pdf")):
        assert "Room: Single; Weekday: $80; Weekend: $80" in read_passages(path)[0][0].text


def test_formula_without_value_is_reported():
    _, (error,) = read_passages(write_xlsx([("Item", "Net", "Gross"), ("Tea", 5, "=B2*1.2"), ("Jam", 4, "#REF!")]))
    assert error.line == 2
    assert "no saved value in C2, C3" in error.cause
