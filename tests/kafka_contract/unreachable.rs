//! Addresses with no Kafka behind them. Each gets its reason, and no write is left in doubt.

use std::io::Write;
use std::net::TcpListener;

use lagbook::internals::model::group::Commit;
use lagbook::internals::model::partition::TopicPartition;
use lagbook::internals::model::reading::FaultKind;
use lagbook::internals::model::record::Record;

use crate::stage::{WITHIN, connect_to, rejection};

#[track_caller]
fn assert_reason(address: &str, reason: &str) {
    let fault = connect_to(address).reader.cluster(WITHIN).unwrap_err();
    assert!(
        fault.kind == FaultKind::Unreachable && fault.detail.contains(reason),
        "{fault:?}"
    );
}

fn listener() -> (TcpListener, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    (listener, address)
}

#[test]
fn a_closed_port_is_named_and_rejects_every_write() {
    let address = listener().1;
    assert_reason(&address, &format!("`{address}` refused the connection"));
    let (writer, partition) = (
        connect_to(&address).writer,
        TopicPartition::new("orders", 0),
    );
    let kinds = [
        rejection(&writer.commit("billing", &[(partition.clone(), Commit::at(1))], WITHIN)[0]),
        rejection(&writer.remove_commits("billing", &[partition], WITHIN)[0]),
        rejection(&writer.produce("orders", None, &[Record::default()], WITHIN)[0]),
    ];
    assert_eq!(kinds, [FaultKind::Unreachable; 3]);
}

#[test]
fn a_web_server_is_not_taken_for_a_broker() {
    let (listener, address) = listener();
    std::thread::spawn(move || {
        let answer = |mut stream: std::net::TcpStream| {
            stream
                .write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n")
                .map(|()| stream)
        };
        listener
            .incoming()
            .map(|stream| stream.and_then(answer))
            .collect::<Vec<_>>()
    });
    assert_reason(&address, "does not speak Kafka's protocol");
}

#[test]
fn a_port_that_never_answers_is_told_from_a_closed_one() {
    let (_listener, address) = listener();
    assert_reason(&address, "took the connection and then said nothing");
}
