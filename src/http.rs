//! What every HTTP client here has in common.

use std::io;
use std::net::IpAddr;
use std::time::Duration;

use ureq::http::Uri;
use ureq::tls::{RootCerts, TlsConfig};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(20);

/// The host of an `http` or `https` URL.
pub fn host_of(url: &str) -> Option<String> {
    let uri = url.parse::<Uri>().ok().filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")))?;
    uri.host().map(Into::into)
}

/// It follows no redirect, which could take a key elsewhere, and treats no status as an error.
pub fn agent(host: &str, timeout: Duration) -> ureq::Agent {
    #[expect(deprecated, reason = "ring has no post-quantum key exchange, but builds in a fraction of aws-lc's time")]
    let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into());
    let config = ureq::Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .timeout_connect(Some(CONNECT_TIMEOUT))
        .timeout_global(Some(timeout))
        .tls_config(tls.root_certs(RootCerts::PlatformVerifier).build());
    let is_loopback = host.eq_ignore_ascii_case("localhost")
        || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback());
    let config = if is_loopback { config.proxy(None) } else { config };
    config.build().new_agent()
}

/// Dropping the future abandons the work at once. With `spawn_blocking`, the runtime would wait for it at exit.
pub async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> io::Result<T> {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    std::thread::Builder::new().spawn(move || drop(sender.send(work())))?;
    receiver.await.map_err(io::Error::other)
}
