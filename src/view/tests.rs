use super::*;

fn on_screen(width: usize, fill: impl FnOnce(&mut Document) -> &mut Document) -> String {
    console::strip_ansi_codes(&fill(&mut Document::default()).screen(width)).into_owned()
}

#[test]
fn a_command_is_never_wrapped() {
    let command = "`STATE='/a long/folder' openclaw memory index --force`";
    let text = format!("Run {command}, then check again.");
    assert_eq!(
        on_screen(30, |document| document.item("Next: ", &text)),
        format!("Next: Run\n      {command},\n      then check again.\n")
    );
    let table = on_screen(30, |document| document.table(&["Do"], [[text.clone()]]));
    assert!(table.contains(command), "{table}");
}

#[test]
fn a_row_may_end_in_an_empty_cell() {
    let rows = [["wide", ""].map(String::from)];
    assert_eq!(on_screen(80, |document| document.table(&["a", "b"], rows)), "  a     b\n  wide\n");
}

#[test]
fn a_lone_backtick_does_not_stop_the_wrapping() {
    assert_eq!(on_screen(10, |document| document.paragraph("a `bb cc dd ee")), "a `bb cc\ndd ee\n");
}

#[test]
fn a_bar_is_empty_only_for_none_and_full_only_for_all() {
    let bars = [Bar::new("a", 1, 200), Bar::new("bb", 199, 200), Bar::new("c", 0, 0)];
    assert_eq!(
        on_screen(80, |document| document.bars(bars)),
        "  a   █░░░░░░░░░    1 of 200\n  bb  █████████░  199 of 200\n  c   ░░░░░░░░░░    0 of 0\n"
    );
}

#[test]
fn the_page_draws_a_square_for_each_question() {
    let page = Document::new("").bars([Bar::new("a", 1, 1), Bar::new("b", 2, 5)]).page().unwrap();
    assert_eq!((page.matches("<b></b>").count(), page.matches("<i></i>").count()), (3, 3));
}

#[test]
fn a_quotation_keeps_its_lines_and_stays_text() {
    let mut document = Document::default();
    document.quote("a.md", "# <b>\r\nport 80\u{1b}", Some(12..14));
    assert_eq!(
        console::strip_ansi_codes(&document.screen(80)),
        "  a.md\n  │ # <b>\n  │ port 80\u{fffd}\n"
    );
    assert!(document.page().unwrap().contains("# &lt;b&gt;\nport <mark>80</mark>\u{fffd}"));
    // A range that splits a character highlights nothing.
    assert!(!Document::default().quote("", "é", Some(0..1)).page().unwrap().contains("<mark>"));
}

#[test]
fn each_printer_leaves_out_what_is_the_others() {
    let mut document = Document::new("Title");
    document
        .page_only(|page| _ = page.paragraph("<wide>"))
        .screen_only(|screen| _ = screen.paragraph("<narrow>"))
        .fold("More", |inside| _ = inside.paragraph("<folded>"))
        .gap();
    assert_eq!(console::strip_ansi_codes(&document.screen(80)), "Title\n<narrow>\nMore\n");
    let page = document.page().unwrap();
    let has = |word: &str| page.contains(&format!("<p class=\"paragraph\">&lt;{word}&gt;</p>"));
    assert_eq!(["wide", "narrow", "folded"].map(has), [true, false, true]);
}
