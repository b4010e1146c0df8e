package sshconfig

import (
	"slices"
	"strconv"
	"strings"
	"time"
)

// canonicalKeyword maps an option's old names to the one it is kept under.
func canonicalKeyword(keyword string) string {
	switch keyword {
	case "challengeresponseauthentication":
		return "kbdinteractiveauthentication"
	case "pubkeyacceptedkeytypes":
		return "pubkeyacceptedalgorithms"
	case "keepalive":
		return "tcpkeepalive"
	case "proxyjump", "proxycommand": // whichever comes first excludes the other
		return "proxy"
	}
	return keyword
}

// builtIn reports whether the built-in client knows an option, and whether it can honour this value.
// A value that makes no sense is left to ssh too, which has the last word on what is valid.
func builtIn(d directive) (known, fits bool) {
	value := strings.ToLower(d.args[0])
	single := len(d.args) == 1
	oneOf := func(words ...string) bool { return single && slices.Contains(words, value) }
	switch canonicalKeyword(d.keyword) {
	case "hostname", "user", "hostkeyalias", "identityagent", "forwardagent", "bindaddress", "preferredauthentications",
		"ciphers", "macs", "kexalgorithms", "hostkeyalgorithms", "pubkeyacceptedalgorithms", "casignaturealgorithms",
		"ignoreunknown", "controlpath":
		return true, single
	case "proxy", "userknownhostsfile", "globalknownhostsfile", "setenv":
		return true, true
	case "identitiesonly", "hashknownhosts", "nohostauthenticationforlocalhost", "batchmode", "tcpkeepalive",
		"passwordauthentication", "kbdinteractiveauthentication", "pubkeyauthentication", "gssapiauthentication", "usekeychain":
		return true, oneOf("yes", "no", "true", "false")
	case "stricthostkeychecking":
		return true, oneOf("yes", "no", "true", "false", "off", "ask", "accept-new")
	case "addressfamily":
		return true, oneOf("any", "inet", "inet6")
	case "port":
		port, err := strconv.ParseUint(value, 10, 16)
		return true, single && err == nil && port > 0
	case "connectionattempts", "serveralivecountmax", "requiredrsasize":
		_, err := strconv.ParseUint(value, 10, 31)
		return true, single && err == nil
	case "connecttimeout", "serveraliveinterval":
		_, ok := parseInterval(value)
		return true, single && ok
	case "checkhostip", "forwardx11", "hostbasedauthentication", "canonicalizehostname", "verifyhostkeydns", "tunnel",
		"proxyusefdpass", "gssapikeyexchange", "gssapidelegatecredentials", "permitlocalcommand":
		return true, oneOf("no", "false")
	case "controlmaster", "controlpersist", "compression", "loglevel", "syslogfacility", "ipqos", "visualhostkey",
		"fingerprinthash", "escapechar", "enableescapecommandline", "numberofpasswordprompts", "updatehostkeys",
		"addkeystoagent", "protocol", "useroaming", "requesttty", "obscurekeystroketiming", "warnweakcrypto",
		// These tune features that are off, or else have sent the host to the system's ssh already.
		"forwardx11trusted", "forwardx11timeout", "xauthlocation", "exitonforwardfailure", "clearallforwardings",
		"gatewayports", "streamlocalbindunlink", "gssapitrustdns", "gssapikexalgorithms", "hostbasedacceptedalgorithms",
		"securitykeyprovider", "canonicaldomains", "canonicalizemaxdots", "canonicalizefallbacklocal":
		return true, true
	}
	return false, false
}

// parseInterval reads seconds, or a time such as 1m30s.
func parseInterval(text string) (time.Duration, bool) {
	if text == "none" {
		return 0, true
	}
	if last := text[max(len(text)-1, 0):]; last >= "0" && last <= "9" {
		text += "s"
	}
	interval, err := time.ParseDuration(text)
	return interval, err == nil && interval >= 0
}
