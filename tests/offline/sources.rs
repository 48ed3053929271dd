//! A guest's `/metrics` is whatever the guest likes.

use std::io::{self, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::time::Duration;

use ballonet::engine::{Goal, Reading};
use ballonet::objective::{Endpoint, Measure, Probe, Reader, Series};
use ballonet::units::Seconds;

const DEADLINE: Duration = Duration::from_secs(3);
const HEAD: &str = "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n";

/// A probe of the gauge `m{job="a"}`, on a server that answers once.
fn served_by(answer: impl FnOnce(&mut TcpStream) -> io::Result<()> + Send + 'static) -> Probe {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/metrics", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        let mut client = listener.accept()?.0;
        _ = client.read(&mut [0; 4096])?;
        answer(&mut client)
    });
    let endpoint = Endpoint { url, is_prometheus: false, token: None, basic_auth: None, ca: None };
    let measure = Measure::Gauge(Series { metric: "m".into(), labels: [("job".into(), "a".into())].into() });
    Probe { endpoint: endpoint.into(), measure, goal: Goal::AtMost(1.0), window: Seconds(60.0) }
}

fn page(body: String) -> Probe {
    served_by(move |client| client.write_all([HEAD, &body].concat().as_bytes()))
}

async fn read(probes: impl Iterator<Item = &Probe>, deadline: Duration) -> Vec<Result<Reading, String>> {
    let probes: Vec<_> = probes.enumerate().map(|(index, probe)| (index.to_string(), probe)).collect();
    Reader::default().read(&probes, deadline).await.into_iter().map(|outcome| outcome.reading).collect()
}

#[tokio::test]
async fn a_page_past_a_limit_is_refused() {
    let endless = served_by(|client| {
        client.write_all(HEAD.as_bytes())?;
        io::copy(&mut io::repeat(b'#'), client).map(drop)
    });
    let sound = page("m{job=\"a\"} 1".into());
    let redirect = format!("HTTP/1.1 302 Found\r\nlocation: {}\r\ncontent-length: 0\r\n\r\n", sound.endpoint.url);
    let cases = [
        (endless, "over 16 MiB"),
        (served_by(move |client| client.write_all(redirect.as_bytes())), "302"),
        (page("m{job=\"a\"} 1\n".repeat(10_001)), "more than 10000 series"),
        (page(format!("m{{{}}} 1", "a=\"\",".repeat(100_000))), "over 64 KiB"),
        (page("m{job=\"a\"} NaN".into()), "NaN"),
        (page("m \0\u{fffd}".into()), "text format"),
    ];
    let readings = read(cases.iter().map(|(probe, _)| probe), 20 * DEADLINE).await;
    for (reading, (_, words)) in readings.into_iter().zip(cases) {
        assert!(reading.as_ref().is_err_and(|why| why.contains(words)), "{words}: {reading:?}");
    }
}

#[tokio::test]
async fn a_page_that_is_slow_to_come_or_to_read_is_given_up_on_and_keeps_no_other_waiting() {
    let trickling = served_by(|client| {
        client.write_all(HEAD.as_bytes())?;
        loop {
            client.write_all(b"#")?;
            std::thread::sleep(Duration::from_millis(100));
        }
    });
    // Read in full for each of these probes, it would take minutes.
    let heavy = page("m{job=\"b\"} 1\n".repeat(1_000_000));
    let sound = page("m{job=\"a\"} 0.5".into());
    let readings = read([&heavy; 1000].into_iter().chain([&trickling, &sound]), DEADLINE).await;
    let [.., heavy, trickling, sound] = &readings[..] else { unreachable!() };
    assert!(heavy.as_ref().is_err_and(|why| why.contains("in time") || why.contains("no answer")), "{heavy:?}");
    assert!(trickling.as_ref().is_err_and(|why| why.contains("no answer")), "{trickling:?}");
    assert_eq!(*sound, Ok(Reading::Value(0.5)));
}
