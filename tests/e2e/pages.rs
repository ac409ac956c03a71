//! `maze graph`, and the files and routes of `maze viz`. The pages themselves are driven from `viz/tests/`.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::json;

use crate::project::{Project, SUM, by_id, wait_for};

fn searched() -> Project {
    let project = Project::new(&by_id(&["echo -2 > parts/a", "echo -1 > parts/b", "echo 1 > parts/c"]), SUM, "");
    let summary = project.json(&["run", "--experiments", "3"]);
    assert!(project.read(summary["report"].as_str().unwrap()).contains("change 3"));
    project
}

#[test]
fn the_graph_links_parents_and_names_where_a_stacked_change_began() {
    let graph = searched().json(&["graph"]);
    assert_eq!(graph["golden_path"], json!([0, 1, 2]));
    assert_eq!(graph["links"].as_array().unwrap().len(), 3);
    assert_eq!(graph["origins"], json!([{"source": 0, "target": 2, "kind": "stacked"}]));
}

#[test]
fn a_page_never_replaces_the_log() {
    let project = searched();
    assert!(project.fails(2, &["viz", "--output", "results.tsv"]).contains("records"));
    assert_eq!(project.rows().len(), 4);
}

#[test]
fn the_server_only_reads_and_only_answers_to_local_names() {
    let project = searched();
    let _server = project.start(&["viz", "--serve", "--port", "0"]);
    wait_for("the address", || project.scratched("output").contains("Ctrl-C"));
    let output = project.scratched("output");
    let address = output.lines().find_map(|line| line.strip_prefix("http://")).unwrap().trim_end_matches('/');
    let status = |request: &str, host: &str| {
        let mut stream = TcpStream::connect(address).unwrap();
        write!(stream, "{request} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n").unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        response[9..12].to_owned()
    };
    assert!(address.starts_with("127.0.0.1:"));
    assert_eq!([status("GET /", address), status("GET /data.json", "localhost:8000")], ["200", "200"]);
    assert_eq!([status("GET /data.json", "example.com"), status("GET /", "localhost.example.com")], ["403", "403"]);
    assert_eq!([status("POST /data.json", address), status("GET /maze.db", address)], ["405", "404"]);
}

#[test]
fn an_imported_row_shows_its_reason_and_only_a_diff_of_its_own() {
    let project = Project::new("", SUM, "");
    let mut commits = vec![project.git(&["rev-parse", "HEAD"])];
    for value in ["-1", "5"] {
        project.write("parts/base", value);
        project.commit();
        commits.push(project.git(&["rev-parse", "HEAD"]));
    }
    let remarks = json!({"error": "acme is out of memory", "rollback_reason": "it crashed"});
    let rows = [
        json!({"commit": commits[0], "metric": 100, "status": "keep"}),
        json!({"commit": commits[1], "metric": 99, "status": "keep"}),
        json!({"commit": commits[1][..7], "metric": 0, "status": "crash", "asi": remarks}),
        json!({"commit": commits[2], "metric": 105, "status": "discard"}),
    ];
    project.write("autoresearch.jsonl", &rows.map(|row| format!("{row}\n")).concat());
    let has_diff = ["1", "2", "3"].map(|id| project.json(&["show", id])["diff"].is_string());
    assert_eq!(has_diff, [true, false, true]);
    assert_eq!(project.why(2), "acme is out of memory\nit crashed");
    assert!(project.maze(&["show", "2"]).contains("Why          acme is out of memory"));
    let shared = project.json(&["viz", "--shareable"]);
    assert!(shared["report"].as_str().unwrap().ends_with(".maze/shareable.html"));
    assert!(!project.read(".maze/shareable.html").contains("acme"));
}
