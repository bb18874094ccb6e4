//! The HTML pages, in a real browser.

use std::os::unix::fs::MetadataExt;

use serde_json::{Value, json};

use crate::support::http::{Response, Server};
use crate::support::stores::NOTES;
use crate::support::*;

fn write_pages(sandbox: &Sandbox) -> [&'static str; 4] {
    crate::aggregate::write_sites(sandbox);
    crate::compare::rate(sandbox, 10, "mine", "");
    crate::compare::rate(sandbox, 3, "mine", "--html rate.html");
    for line in [
        "show latest --html show.html",
        "compare previous latest --html compare.html",
        "aggregate sites --html aggregate.html",
    ] {
        sandbox.run(line).succeeds();
    }
    ["rate.html", "show.html", "compare.html", "aggregate.html"]
}

#[test]
fn pages_hold_no_memory_text_markup_or_address() {
    let sandbox = Sandbox::new();
    for page in write_pages(&sandbox).map(|name| sandbox.read(name)) {
        assert!(page.contains("&lt;script&gt;") && page.contains("do and do not prove"));
        assert!(
            ["<script", "http:", "https:", "url(", NOTES[0], NOTES[1]]
                .iter()
                .all(|text| !page.contains(text))
        );
    }
}

/// Loads the page in a frame as wide as a small phone, and writes down what the browser made of it.
const INSPECTOR: &str = r#"<iframe src="/page" style="width:340px;border:0" onload="
    const page = this.contentDocument, root = page.documentElement;
    const inTrack = (dot) => { const [d, t] = [dot, dot.parentNode].map((e) => e.getBoundingClientRect()); return (d.x + d.width / 2 - t.x) / t.width };
    page.querySelectorAll('details').forEach((details) => details.open = true);
    document.body.textContent = encodeURIComponent(JSON.stringify({
        scripts: page.scripts.length, requests: this.contentWindow.performance.getEntriesByType('resource').length,
        overflows: root.scrollWidth > root.clientWidth, text: page.body.innerText,
        paper: getComputedStyle(page.body).backgroundColor, firstDot: inTrack(page.querySelector('.track .mean')) }))"></iframe>"#;

fn inspect(sandbox: &Sandbox, name: &str, is_dark: bool) -> Value {
    let page = sandbox.read(name);
    let server = Server::start(move |request| {
        let body = if request.path == "/page" { page.as_str() } else { INSPECTOR };
        Response { status: 200, headers: Vec::new(), body: body.into() }
            .with("Content-Type", "text/html")
    });
    let flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync";
    let mut browser = sandbox.program(
        "chromium",
        &format!(
            "{flags} --user-data-dir=browser --blink-settings=preferredColorScheme={}",
            u8::from(!is_dark)
        ),
    );
    let is_root = sandbox.path("").metadata().unwrap().uid() == 0;
    let dom = Output::of(
        browser.args(is_root.then_some("--no-sandbox")).args(["--dump-dom", &server.url]),
    )
    .succeeds()
    .stdout;
    let encoded = dom.split("<body>").nth(1).unwrap().split("</body>").next().unwrap();
    serde_json::from_str(&url::form_urlencoded::parse(encoded.as_bytes()).next().unwrap().0)
        .unwrap()
}

#[test]
#[ignore = "needs Chromium"]
fn pages_fit_a_phone_in_light_and_dark_and_a_script_in_a_query_stays_text() {
    let sandbox = Sandbox::new();
    // The first dot is nDCG 0.3 twice, a change of -0.7 on an axis of ±0.9, and +0.1 on one of ±0.6.
    for ((name, first_dot), is_dark) in write_pages(&sandbox)
        .into_iter()
        .zip([0.3, 0.3, 0.111, 0.583])
        .zip([false, true, true, false])
    {
        let seen = inspect(&sandbox, name, is_dark);
        assert_eq!(
            [&seen["scripts"], &seen["requests"], &seen["overflows"]],
            [&json!(0), &json!(0), &json!(false)],
            "{name}"
        );
        assert!(seen["text"].as_str().unwrap().contains("<script>"), "{name}");
        assert_eq!(seen["paper"] == "rgb(255, 255, 255)", !is_dark, "{name}");
        assert_close(seen["firstDot"].as_f64().unwrap(), first_dot, 0.01);
    }
}

#[test]
fn a_run_with_no_baselines_does_not_claim_that_an_answer_is_not_held() {
    let sandbox = Sandbox::new();
    let runner = sandbox.scripted(json!({"hello": {"capabilities": []}, "memories": {}}));
    sandbox.write("one.txt", "Which port does the gateway use?");
    sandbox.run(&format!("rate {runner} --testset one.txt --html run.html")).succeeds();
    let page = sandbox.read("run.html");
    assert!(page.contains("nothing relevant found") && !page.contains("not held"));
}
