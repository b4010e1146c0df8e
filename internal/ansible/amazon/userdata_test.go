package amazon

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"regexp"
	"strings"
	"testing"
)

func TestUserDataIsShownWithoutTokens(t *testing.T) {
	encode := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	zip := func(text string) string {
		var out bytes.Buffer
		writer := gzip.NewWriter(&out)
		_, _ = writer.Write([]byte(text))
		writer.Close()
		return out.String()
	}
	const token, hidden, gone = "abcdef.0123456789abcdef", "abcdef.****************", "(base64 that holds a bootstrap token)"
	file := strings.Repeat("# filler\n", 9) + "token: " + token + "\n"
	folded := regexp.MustCompile(`.{64}`).ReplaceAllString(encode(file), "$0\n  ")
	hash := "sha256:" + strings.Repeat("0123456789abcdef", 4)
	for data, want := range map[string]string{
		"kubeadm join --token=" + token + " " + hash: "kubeadm join --token=" + hidden + " " + hash,
		`token-secret: "0123456789abcdef"`:           `token-secret: "****************"`,
		zip("token: " + token):                       "token: " + hidden,
		"content: " + encode(file) + "\nnext: 1":     "content: " + gone + "\nnext: 1",
		"content: " + encode(zip(file)):              "content: " + gone,
		"content: " + encode("a: "+encode(file)):     "content: " + gone,
		"content: |\n  " + folded:                    "content: |\n  " + gone,
		"ca: " + encode(hash):                        "ca: " + encode(hash),
		"\xff\xfe":                                   "(2 bytes that are not text)",
	} {
		if got := readable(data); got != want+"\n" {
			t.Errorf("%q is shown as %q", data, got)
		}
	}
}

// The answers are those of Ansible's camel_dict_to_snake_dict.
func TestSnakeNames(t *testing.T) {
	for name, want := range map[string]string{
		"VPCZoneIdentifier": "vpc_zone_identifier", "TargetGroupARNs": "target_group_arns", "AutoScalingGroupARN": "auto_scaling_group_arn",
		"Ipv6Addresses": "ipv6_addresses", "EnableDns64": "enable_dns64", "EnableResourceNameDnsAAAARecord": "enable_resource_name_dns_aaaa_record",
		"ClassicLinkVPCId": "classic_link_vpc_id", "MemoryMiB": "memory_mi_b", "Tags": "tags",
	} {
		if got := snakeName(name); got != want {
			t.Errorf("%s became %s", name, got)
		}
	}
}
