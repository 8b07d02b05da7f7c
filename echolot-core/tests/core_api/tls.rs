//! HTTPS on loopback, with certificates and keys that `openssl` makes for the test.

use std::convert::Infallible;
use std::process::Command;
use std::sync::Arc;

use echolot_core::send::{Engine, SendSpec};
use echolot_core::workspace::Workspace;
use echolot_testkit::Scratch;
use hyper_util::rt::{TokioExecutor, TokioIo};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::server::WebPkiClientVerifier;

const NEW_KEY: &str = "-newkey rsa:2048 -nodes";
const RECIPES: &[&str] = &[
    "req -x509 NEW_KEY -keyout ca.key -out ca.pem -subj /CN=ca -addext basicConstraints=critical,CA:TRUE -config empty",
    "x509 -in ca.pem -outform der -out ca.der",
    "req NEW_KEY -keyout leaf.key -out leaf.csr -subj /CN=leaf -config empty",
    "x509 -req -in leaf.csr -CA ca.pem -CAkey ca.key -set_serial 2 -extfile names -out leaf.pem",
    "req -x509 -key leaf.key -out own.pem -subj /CN=own -addext basicConstraints=CA:TRUE -addext subjectAltName=IP:127.0.0.1 -config empty",
    "req -x509 -key leaf.key -out other.pem -subj /CN=other -addext basicConstraints=CA:TRUE -addext subjectAltName=DNS:other.test -config empty",
    "pkcs8 -topk8 -v2 aes256 -in leaf.key -out locked.key -passout pass:open-sesame",
    "pkcs12 -export -in leaf.pem -inkey leaf.key -out leaf.p12 -passout pass:open-sesame",
];

/// A workspace that holds the files.
fn with_certificates() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("names", "subjectAltName=IP:127.0.0.1");
    scratch.write("empty", "[req]\ndistinguished_name=dn\n[dn]\n");
    for recipe in RECIPES {
        let mut command = Command::new("openssl");
        command.args(recipe.replace("NEW_KEY", NEW_KEY).split(' '));
        let output = command.current_dir(scratch.root()).output();
        let output = output.expect("this test needs openssl");
        assert!(output.status.success(), "{recipe}: {output:?}");
    }
    scratch
}

fn acceptor(scratch: &Scratch, certificate: &str) -> tokio_rustls::TlsAcceptor {
    let read = |name| CertificateDer::from_pem_file(scratch.root().join(name)).unwrap();
    let mut roots = rustls::RootCertStore::empty();
    roots.add(read("ca.pem")).unwrap();
    let provider = Arc::new(rustls::crypto::aws_lc_rs::default_provider());
    let clients = WebPkiClientVerifier::builder_with_provider(roots.into(), provider.clone());
    let key = PrivateKeyDer::from_pem_file(scratch.root().join("leaf.key")).unwrap();
    let mut config = rustls::ServerConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_client_cert_verifier(clients.allow_unauthenticated().build().unwrap())
        .with_single_cert(vec![read(certificate)], key)
        .unwrap();
    config.alpn_protocols = vec!["h2".into(), "http/1.1".into()];
    tokio_rustls::TlsAcceptor::from(Arc::new(config))
}

/// Answers with the HTTP version, and whether the client showed a valid certificate.
async fn serve(scratch: &Scratch, certificate: &str) -> String {
    let acceptor = acceptor(scratch, certificate);
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("https://{}/", listener.local_addr().unwrap());
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            let Ok(stream) = acceptor.accept(socket).await else {
                continue;
            };
            let known = stream.get_ref().1.peer_certificates().is_some();
            let service = hyper::service::service_fn(move |request| async move {
                let who = if known { "known" } else { "anonymous" };
                Ok::<_, Infallible>(hyper::Response::new(format!(
                    "{:?} {who}",
                    request.version()
                )))
            });
            tokio::spawn(async move {
                let server = hyper_util::server::conn::auto::Builder::new(TokioExecutor::new());
                server
                    .serve_connection(TokioIo::new(stream), service)
                    .await
                    .ok();
            });
        }
    });
    url
}

#[tokio::test]
async fn servers_are_verified_and_client_certificates_shown() {
    let scratch = with_certificates();
    let signed = serve(&scratch, "leaf.pem").await;
    let (own, other) = (
        serve(&scratch, "own.pem").await,
        serve(&scratch, "other.pem").await,
    );
    let (host, unverified) = (
        "[[headers]]\nname = 'Host'\nvalue = 'shop.test'",
        "[settings]\nverify-tls = false",
    );
    let engine = || {
        Engine::builder(Workspace::open(scratch.root()).unwrap())
            .build()
            .unwrap()
    };
    let spec = || SendSpec::saved("ping".parse().unwrap());
    #[rustfmt::skip]
    let cases = [
        (&signed, "", "", "name its authority"),
        (&signed, "trust = ['own.pem']", "", "name its authority"),
        (&signed, "trust = ['ca.pem']", "", "HTTP/2.0 anonymous"),
        (&signed, "trust = ['ca.der']", "", "HTTP/2.0 anonymous"),
        (&signed, "trust = ['leaf.key']", "", "leaf.key: it holds no PEM or DER certificate"),
        (&signed, "trust = ['ca.pem']", "[settings]\nhttp-version = 'http1'", "HTTP/1.1 anonymous"),
        (&signed, "trust = ['ca.pem']", host, "HTTP/1.1 anonymous"),
        (&own, "trust = ['own.pem']", "", "HTTP/2.0 anonymous"),
        (&own, "trust = ['other.pem']", "", "invalid peer certificate"),
        (&other, "trust = ['other.pem']", "", "not valid for name"),
        (&signed, "certificate = 'leaf.pem'; key = 'leaf.key'", "", "name its authority"),
        (&signed, "certificate = 'leaf.pem'; key = 'leaf.key'", unverified, "HTTP/2.0 known"),
        (&signed, "certificate = 'leaf.pem'; key = 'ca.key'", "", "ca.key: this is not the key of"),
        (&signed, "certificate = 'leaf.pem'; key = 'locked.key'", "", "the key is encrypted"),
        (&signed, "certificate = 'leaf.p12'; passphrase = 'no'", "", "check the passphrase"),
        (&signed, "trust = ['ca.pem']; certificate = 'leaf.pem'; key = 'locked.key'; passphrase = 'open-sesame'", "", "HTTP/2.0 known"),
        (&signed, "trust = ['ca.pem']; certificate = 'leaf.p12'; passphrase = 'open-sesame'", "", "HTTP/2.0 known"),
    ];
    for (url, rule, more, expected) in cases {
        scratch.manifest(&format!(
            "[[certificates]]\nhost = '127.0.0.1'\n{}",
            rule.replace("; ", "\n")
        ));
        scratch.request("ping", "GET", url, more);
        let got = match engine().send(spec()).await {
            Ok(exchange) => exchange.response.body.text().unwrap().to_string(),
            Err(error) => error.to_string(),
        };
        assert!(got.contains(expected), "{rule} {more}: {got}");
    }

    let curl = engine().load(spec()).unwrap().curl(false).unwrap();
    for part in ["--cacert", "leaf.p12", "P12", "(passphrase)"] {
        assert!(
            curl.contains(part) && !curl.contains("open-sesame"),
            "{curl}"
        );
    }
}

#[tokio::test]
async fn a_websocket_goes_through_the_proxy_and_shows_the_client_certificate() {
    use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader, copy_bidirectional};
    use tokio::net::{TcpListener, TcpStream};

    let (scratch, echo) = (with_certificates(), echolot_testkit::SocketServer::echo());
    let (acceptor, plain) = (acceptor(&scratch, "leaf.pem"), echo.url(""));
    let behind = plain.replace("ws://", "");
    let proxy = TcpListener::bind("127.0.0.1:0").await.unwrap();
    scratch.manifest(&format!(
        "[proxy]\nurl = 'http://{}'\n[[certificates]]\nhost = '127.0.0.1'\ntrust = ['ca.pem']\ncertificate = 'leaf.pem'\nkey = 'leaf.key'",
        proxy.local_addr().unwrap()
    ));
    for url in [plain.clone(), plain.replace("ws:", "wss:")] {
        let file = format!(
            "url = '{url}'\nmessages = [{{ text = 'hi' }}]\nsettings.stop-after-messages = 1"
        );
        scratch.write("requests/a.ws.toml", format!("echolot = 1\n{file}"));
        // The proxy also ends the TLS, as the server behind it has none.
        let tunnel = async {
            let (mut client, mut head) = (
                BufReader::new(proxy.accept().await.unwrap().0),
                String::new(),
            );
            while !head.ends_with("\r\n\r\n") {
                assert!(client.read_line(&mut head).await.unwrap() > 0);
            }
            assert!(head.starts_with(&format!("CONNECT {behind} ")), "{head}");
            client.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await.unwrap();
            let mut server = TcpStream::connect(&behind).await.unwrap();
            if url == plain {
                return drop(copy_bidirectional(&mut client, &mut server).await);
            }
            let mut client = acceptor.accept(client).await.unwrap();
            assert!(client.get_ref().1.peer_certificates().is_some());
            drop(copy_bidirectional(&mut client, &mut server).await);
        };
        let engine = Engine::builder(Workspace::open(scratch.root()).unwrap());
        let engine = engine.build().unwrap();
        let (sent, ()) = tokio::join!(engine.send(SendSpec::saved("a".parse().unwrap())), tunnel);
        assert_eq!(sent.unwrap().response.ending.as_ref().unwrap().received, 1);
    }
}
