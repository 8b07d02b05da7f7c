//! curl's options: which exist, which take a value, and what becomes of each.

/// The letters with the long names that they stand for.
const LETTERS: &str = "#progress-bar 0http1.0 1tlsv1 2sslv2 3sslv3 4ipv4 6ipv6 :next Auser-agent aappend Buse-ascii bcookie Ccontinue-at \
    ccookie-jar Ddump-header ddata Ecert ereferer Fform ffail Gget ggloboff Hheader Ihead iinclude Jremote-header-name \
    jjunk-session-cookies Kconfig kinsecure Llocation llist-only mmax-time Nno-buffer nnetrc Oremote-name ooutput Pftp-port pproxytunnel \
    Qquote qdisable Rremote-time rrange Sshow-error ssilent Tupload-file ttelnet-option Uproxy-user uuser vverbose wwrite-out Xrequest \
    xproxy Yspeed-limit yspeed-time Zparallel ztime-cond";
/// Those that shape the request, or ask for what it does anyway.
const USED: &str = "aws-sigv4= basic compressed cookie= data= data-ascii= data-binary= data-raw= data-urlencode= digest fail fail-with-body \
    follow form= form-string= get globoff head header= http1.1 http2 http2-prior-knowledge insecure json= location location-trusted \
    max-redirs= max-time= next ntlm oauth2-bearer= path-as-is post301 post302 post303 proto-default= range= referer= request= \
    upload-file= url= url-query= user= user-agent=";
/// Those that only say what curl shows or saves.
const OUTPUT: &str = "create-dirs create-file-mode= dump-header= dump-ca-embed include libcurl= no-buffer no-clobber no-progress-meter \
    out-null output= output-dir= progress-bar remote-header-name remote-name remote-name-all remote-time remove-on-error show-error \
    show-headers silent skip-existing stderr= styled-output suppress-connect-headers trace= trace-ascii= trace-config= trace-ids \
    trace-time verbose write-out= xattr";
/// Those that belong in `workspace.toml`.
const WORKSPACE: &str = "ca-native cacert= capath= cert= cert-type= key= key-type= noproxy= pass= preproxy= proxy= proxy-anyauth proxy-basic \
    proxy-ca-native proxy-cacert= proxy-capath= proxy-cert= proxy-cert-type= proxy-ciphers= proxy-crlfile= proxy-digest proxy-header= \
    proxy-http2 proxy-insecure proxy-key= proxy-key-type= proxy-negotiate proxy-ntlm proxy-pass= proxy-pinnedpubkey= \
    proxy-service-name= proxy-ssl-allow-beast proxy-ssl-auto-client-cert proxy-tls13-ciphers= proxy-tlsauthtype= proxy-tlspassword= \
    proxy-tlsuser= proxy-tlsv1 proxy-user= proxy1.0= proxytunnel socks4= socks4a= socks5= socks5-basic socks5-gssapi socks5-gssapi-nec \
    socks5-gssapi-service= socks5-hostname=";
/// All others.
const DROPPED: &str = "abstract-unix-socket= alt-svc= anyauth append cert-status ciphers= compressed-ssh config= connect-timeout= connect-to= \
    continue-at= cookie-jar= crlf crlfile= curves= delegation= disable disable-eprt disable-epsv disallow-username-in-url dns-interface= \
    dns-ipv4-addr= dns-ipv6-addr= dns-servers= doh-cert-status doh-insecure doh-url= ech= egd-file= engine= etag-compare= etag-save= \
    expect100-timeout= fail-early false-start form-escape ftp-account= ftp-alternative-to-user= ftp-create-dirs ftp-method= ftp-pasv \
    ftp-port= ftp-pret ftp-skip-pasv-ip ftp-ssl-ccc ftp-ssl-ccc-mode= ftp-ssl-control happy-eyeballs-timeout-ms= haproxy-clientip= \
    haproxy-protocol hostpubmd5= hostpubsha256= hsts= http0.9 http1.0 http3 http3-only ignore-content-length interface= ip-tos= \
    ipfs-gateway= ipv4 ipv6 junk-session-cookies keepalive-cnt= keepalive-time= krb= limit-rate= list-only local-port= login-options= \
    mail-auth= mail-from= mail-rcpt= mail-rcpt-allowfails max-filesize= metalink mptcp negotiate netrc netrc-file= netrc-optional no-alpn \
    no-keepalive no-npn no-sessionid ntlm-wb parallel parallel-immediate parallel-max= pinnedpubkey= proto= proto-redir= pubkey= quote= \
    random-file= rate= raw request-target= resolve= retry= retry-all-errors retry-connrefused retry-delay= retry-max-time= sasl-authzid= \
    sasl-ir service-name= speed-limit= speed-time= ssl ssl-allow-beast ssl-auto-client-cert ssl-no-revoke ssl-reqd \
    ssl-revoke-best-effort sslv2 sslv3 tcp-fastopen tcp-nodelay telnet-option= tftp-blksize= tftp-no-options time-cond= tls-earlydata \
    tls-max= tls13-ciphers= tlsauthtype= tlspassword= tlsuser= tlsv1 tlsv1.0 tlsv1.1 tlsv1.2 tlsv1.3 tr-encoding unix-socket= use-ascii \
    vlan-priority=";

/// What becomes of an option.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fate {
    Used,
    Output,
    Workspace,
    Dropped,
}

pub(super) struct Argument {
    /// The long name; `url` for a word that is no option.
    pub name: &'static str,
    pub value: String,
    pub fate: Fate,
}

/// The entry for `name`, which may be the start of only one, as in curl.
fn find(name: &str) -> Option<(&'static str, Fate)> {
    let lists = [
        (USED, Fate::Used),
        (OUTPUT, Fate::Output),
        (WORKSPACE, Fate::Workspace),
        (DROPPED, Fate::Dropped),
    ];
    let all = lists
        .into_iter()
        .flat_map(|(list, fate)| list.split_whitespace().map(move |it| (it, fate)));
    let mut longer = all.clone().filter(|(entry, _)| entry.starts_with(name));
    let whole = { all }.find(|(entry, _)| entry.trim_end_matches('=') == name);
    whole.or_else(|| longer.next().filter(|_| longer.next().is_none()))
}

pub(super) fn arguments(words: &[String]) -> Result<Vec<Argument>, String> {
    let (mut all, mut words) = (Vec::<Argument>::new(), words.iter());
    while let Some(word) = words.next() {
        // Whether the option took a value, which ends a group of letters.
        let mut add = |name: &str, attached: Option<&str>| -> Result<bool, String> {
            let Some((entry, fate)) = find(name) else {
                let switch = name
                    .strip_prefix("no-")
                    .and_then(find)
                    .filter(|it| !it.0.ends_with('='));
                let (switch, _) = switch.ok_or_else(|| {
                    format!("the option `{name}` is unknown; take it out of the command")
                })?;
                let start = all.iter().rposition(|it| it.name == "next").unwrap_or(0);
                all.extract_if(start.., |it| it.name == switch)
                    .for_each(drop);
                return Ok(false);
            };
            let value = if entry.ends_with('=') {
                attached
                    .or_else(|| words.next().map(String::as_str))
                    .ok_or_else(|| format!("--{name} lacks its value"))?
            } else {
                ""
            };
            all.push(Argument {
                name: entry.trim_end_matches('='),
                value: value.to_owned(),
                fate,
            });
            Ok(entry.ends_with('='))
        };
        // Where a paste has joined the lines, each `\` has put a space before the next word.
        let word = word.trim_start();
        if let Some(long) = word.strip_prefix("--") {
            match long.split_once('=') {
                Some((name, value)) => add(name, Some(value))?,
                None => long.is_empty() || add(long, None)?,
            };
        } else if let Some(letters) = word.strip_prefix('-') {
            for (at, letter) in letters.char_indices() {
                let (short, rest) = letters[at..].split_at(letter.len_utf8());
                let name = LETTERS
                    .split_whitespace()
                    .find_map(|entry| entry.strip_prefix(letter));
                if add(
                    name.unwrap_or(&format!("-{short}")),
                    Some(rest).filter(|rest| !rest.is_empty()),
                )? {
                    break;
                }
            }
        } else if !word.is_empty() {
            add("url", Some(word))?;
        }
    }
    Ok(all)
}
