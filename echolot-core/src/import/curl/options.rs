//! curl's options: which exist, and which take a value.

/// The letters with the long names that they stand for.
const LETTERS: &str = "#progress-bar 0http1.0 1tlsv1 4ipv4 6ipv6 :next Auser-agent bcookie Ccontinue-at ccookie-jar Ddump-header ddata \
    Ecert ereferer Fform ffail Gget ggloboff Hheader Ihead iinclude Jremote-header-name jjunk-session-cookies Kconfig kinsecure Llocation \
    mmax-time Nno-buffer nnetrc Oremote-name ooutput pproxytunnel qdisable Rremote-time rrange Sshow-error ssilent Tupload-file \
    Uproxy-user uuser vverbose wwrite-out Xrequest xproxy Yspeed-limit yspeed-time Zparallel ztime-cond";
/// Those that shape the request.
const USED: &str = "aws-sigv4= cookie= data= data-ascii= data-binary= data-raw= data-urlencode= digest form= form-string= get globoff head \
    header= http1.1 http2 http2-prior-knowledge insecure json= location location-trusted max-redirs= max-time= next ntlm oauth2-bearer= \
    range= referer= request= upload-file= url= url-query= user= user-agent=";
/// Those that only say what curl does with the answer, or that change nothing here.
const HARMLESS: &str = "basic compressed connect-timeout= cookie-jar= create-dirs disable dump-header= fail fail-early fail-with-body include \
    ipv4 ipv6 junk-session-cookies keepalive-time= limit-rate= max-filesize= no-buffer no-keepalive no-progress-meter output= output-dir= \
    parallel progress-bar proto= proto-redir= raw remote-header-name remote-name remote-time retry= retry-all-errors retry-connrefused \
    retry-delay= retry-max-time= show-error show-headers silent speed-limit= speed-time= ssl-no-revoke stderr= tcp-nodelay tlsv1 tlsv1.0 \
    tlsv1.1 tlsv1.2 tlsv1.3 trace= trace-ascii= trace-time verbose write-out=";
/// Those that matter, and have no place in a request.
const DROPPED: &str = "anyauth cacert= capath= cert= cert-type= ciphers= config= connect-to= continue-at= http1.0 http3 http3-only interface= \
    key= key-type= negotiate netrc netrc-file= netrc-optional noproxy= pass= path-as-is pinnedpubkey= post301 post302 post303 proxy= \
    proxy-header= proxy-insecure proxy-user= proxytunnel request-target= resolve= socks5= socks5-hostname= time-cond= tls-max= unix-socket=";

pub(super) struct Argument {
    /// The long name; `url` for a word that is no option.
    pub name: &'static str,
    pub value: String,
    pub dropped: bool,
}

pub(super) fn arguments(words: &[String]) -> Result<Vec<Argument>, String> {
    let (mut all, mut words) = (Vec::new(), words.iter());
    while let Some(word) = words.next() {
        // Whether the option took a value, which ends a group of letters.
        let mut add = |name: &str, attached: Option<&str>| -> Result<bool, String> {
            let known = [(USED, false), (HARMLESS, false), (DROPPED, true)]
                .into_iter()
                .find_map(|(list, dropped)| {
                    list.split_whitespace()
                        .find(|entry| entry.trim_end_matches('=') == name)
                        .map(|entry| (entry, dropped))
                });
            let (entry, dropped) = known.ok_or_else(|| {
                format!("the option `{name}` is unknown; take it out of the command")
            })?;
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
                dropped,
            });
            Ok(entry.ends_with('='))
        };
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
                    name.unwrap_or(short),
                    Some(rest).filter(|rest| !rest.is_empty()),
                )? {
                    break;
                }
            }
        } else if !word.trim().is_empty() {
            add("url", Some(word))?;
        }
    }
    Ok(all)
}
