//go:build moto

package main

import (
	"fmt"
	"io"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/slipway-project/slipway/internal/aws/mototest"
)

// TestAWS shares one moto server. Each case keeps to a region of its own.
func TestAWS(t *testing.T) {
	env := mototest.Start(t)
	// To record these, the real Ansible needs amazon.aws and boto3.
	t.Run("recorded", func(t *testing.T) { checkRecorded(t, "testdata/aws/recorded", withoutChance) })
	t.Run("script", func(t *testing.T) {
		commands := map[string]func(*testscript.TestScript, bool, []string){"moto": askMoto}
		testscript.Run(t, testscript.Params{Dir: "testdata/aws/script", Cmds: commands, Setup: func(script *testscript.Env) error {
			for name, text := range env {
				script.Setenv(name, text)
			}
			script.Setenv("HOME", script.WorkDir)
			return nil
		}})
	})
}

// askMoto is the command "moto SERVICE QUERY [VARIABLE ELEMENT]". It makes what no module can,
// and keeps the text of one element of the answer.
func askMoto(script *testscript.TestScript, _ bool, args []string) {
	request, err := http.NewRequest(http.MethodPost, script.Getenv("AWS_ENDPOINT_URL"), strings.NewReader(args[1]))
	script.Check(err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	request.Header.Set("Authorization", "AWS4-HMAC-SHA256 Credential=made-up/20000101/"+script.Getenv("AWS_REGION")+"/"+args[0]+"/aws4_request")
	response, err := http.DefaultClient.Do(request)
	script.Check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		script.Fatalf("%s %s %v", response.Status, body, err)
	}
	if len(args) == 4 {
		_, rest, _ := strings.Cut(string(body), "<"+args[3]+">")
		text, _, _ := strings.Cut(rest, "<")
		script.Setenv(args[2], text)
	}
}

// withoutChance numbers the IDs that moto draws, in the order they appear, and blanks its addresses and times.
func withoutChance(output string) string {
	for _, rule := range [][2]string{
		{`\d{4}-\d\d-\d\d([T ])\d\d:\d\d:\d\d(\.\d+)?`, "<date>${1}<time>"},
		{`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`, "UUID"},
		{`("(?:mac_address|MacAddress)": ")[^"]*`, "${1}MAC"},
		{`\b(\d+[.-]){3}\d+([".])`, "ADDRESS$2"},
		{`"groups": \[\{[^\]]*\}, \{[^\]]*\]`, `"groups": "SEVERAL"`}, // an interface's are in no fixed order
		{`"i-[0-9a-f]+": \{`, `"INSTANCE": {`},                        // keys are sorted, and so by chance
		{`2400:6500:[0-9a-f:]+`, "ADDRESS6"},
		{`("(ClientToken|client_token|private_key|fingerprint|id)": ")[^"-]*(-----[^"]*)?"`, `${1}RANDOM"`},
		{`(?m)^(Using .* as config file|No config file found.*)\n`, ""},
	} {
		output = regexp.MustCompile(rule[0]).ReplaceAllString(output, rule[1])
	}
	numbers, counts := map[string]int{}, map[string]int{}
	return regexp.MustCompile(`\b[a-z-]+-[0-9a-f]{8,17}\b`).ReplaceAllStringFunc(output, func(id string) string {
		kind := id[:strings.LastIndex(id, "-")]
		if numbers[id] == 0 {
			counts[kind]++
			numbers[id] = counts[kind]
		}
		return fmt.Sprintf("%s-%d", kind, numbers[id])
	})
}
