package sdk

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"

	"github.com/slipway-project/slipway/internal/aws"
	"github.com/slipway-project/slipway/internal/value"
)

// isolate keeps the developer's own AWS settings, and the metadata service, out of a test.
func isolate(t *testing.T) {
	for _, pair := range os.Environ() {
		if name, _, _ := strings.Cut(pair, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
			os.Unsetenv(name)
		}
	}
	t.Setenv("HOME", t.TempDir())
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_MAX_ATTEMPTS", "1")
}

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func refuse(w http.ResponseWriter, status int, code string) {
	w.WriteHeader(status)
	fmt.Fprintf(w, "<Response><Errors><Error><Code>%s</Code><Message>no</Message></Error></Errors></Response>", code)
}

func TestPagesThrottlingAndLag(t *testing.T) {
	isolate(t)
	var requests []string
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		requests = append(requests, strings.TrimSpace(r.FormValue("Action")+" "+r.FormValue("Filter.1.Value.1")+" "+r.FormValue("NextToken")))
		const page = "<R><vpcSet>%s</vpcSet><nextToken>%s</nextToken></R>"
		switch len(requests) {
		case 1:
			fmt.Fprint(w, "<R><vpc><vpcId>vpc-1</vpcId></vpc></R>")
		case 2:
			refuse(w, http.StatusBadRequest, "InvalidVpcID.NotFound")
		case 3:
			fmt.Fprintf(w, page, "<item><vpcId>vpc-1</vpcId><isDefault>false</isDefault><tagSet/></item>", "a")
		case 4:
			refuse(w, http.StatusServiceUnavailable, "RequestLimitExceeded")
		case 5:
			fmt.Fprintf(w, page, "", "b")
		default:
			fmt.Fprintf(w, page, "<item><vpcId>vpc-2</vpcId></item>", "")
		}
	})
	connection, err := Dial(t.Context(), aws.Settings{Region: "us-east-1", Endpoint: url, AccessKey: "a", SecretKey: "b"})
	if err != nil {
		t.Fatal(err)
	}
	client := aws.Client{Connection: connection}
	if _, err := client.Call(t.Context(), "ec2:CreateVpc", value.DictOf("cidr_block", "10.0.0.0/16")); err != nil {
		t.Fatal(err)
	}
	got, err := client.Call(t.Context(), "ec2:DescribeVpcs", value.DictOf("Filters", value.NewList(value.DictOf("Name", "state", "Values", []string{"up"}))))
	if want := "{'Vpcs': [{'IsDefault': False, 'Tags': [], 'VpcId': 'vpc-1'}, {'VpcId': 'vpc-2'}]}"; err != nil || value.Repr(got) != want {
		t.Errorf("got %s, %v", value.Repr(got), err)
	}
	want := []string{"CreateVpc", "DescribeVpcs up", "DescribeVpcs up", "DescribeVpcs up a", "DescribeVpcs up a", "DescribeVpcs up b"}
	if !slices.Equal(requests, want) {
		t.Errorf("sent %q", requests)
	}
}

func TestWhoseCredentials(t *testing.T) {
	isolate(t)
	var signed string
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		signed = regexp.MustCompile(`.*Credential=(\w+)/\d+/([^/]+).*`).ReplaceAllString(r.Header.Get("Authorization"), "$1 $2") + r.URL.Path
		fmt.Fprint(w, "<R/>")
	})
	file := filepath.Join(t.TempDir(), "credentials")
	profiles := "[default]\r\naws_access_key_id=usual\r\naws_secret_access_key=s\r\n[other]\naws_access_key_id=other\naws_secret_access_key=s\n"
	if err := os.WriteFile(file, []byte(profiles), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{"ACCESS_KEY_ID": "process", "SECRET_ACCESS_KEY": "s", "REGION": "us-east-1", "ENDPOINT_URL": url} {
		t.Setenv("AWS_"+name, text)
	}
	keyless := map[string]string{"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": "", "AWS_SHARED_CREDENTIALS_FILE": file}
	for want, settings := range map[string]aws.Settings{
		"process us-east-1/":        {},
		"option eu-west-1/":         {AccessKey: "option", Region: "eu-west-1", Env: map[string]string{"AWS_ACCESS_KEY_ID": "task", "AWS_REGION": "eu-west-2"}},
		"task eu-west-2/":           {Env: map[string]string{"AWS_ACCESS_KEY_ID": "task", "AWS_REGION": "eu-west-2"}},
		"usual us-east-1/":          {Env: keyless},
		"other us-east-1/":          {Env: keyless, Profile: "other"},
		"process us-east-1/all":     {Env: map[string]string{"AWS_ENDPOINT_URL": url + "/all"}},
		"process us-east-1/ec2":     {Env: map[string]string{"AWS_ENDPOINT_URL": url + "/all", "AWS_ENDPOINT_URL_EC2": url + "/ec2"}},
		"both a profile and":        {Profile: "other"},
		"only half":                 {Env: map[string]string{"AWS_SECRET_ACCESS_KEY": ""}},
		"AWS_ROLE_ARN cannot be":    {Env: map[string]string{"AWS_ROLE_ARN": "arn:aws:iam::1:role/a"}},
		"no usable AWS credentials": {Env: map[string]string{"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}},
	} {
		connection, err := Dial(t.Context(), settings)
		if signed = ""; err == nil {
			_, err = connection.Send(t.Context(), "ec2:DescribeVpcs", nil)
		}
		if signed != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("want %q, got %q and %v", want, signed, err)
		}
	}
}

func TestRegions(t *testing.T) {
	for region, valid := range map[string]bool{"us-east-1": true, "us-gov-west-1": true, "eusc-de-east-1": true, "us-east-1a": false, "Ohio": false, "": false} {
		if err := checkRegion(region, false); (err == nil) != valid {
			t.Errorf("%q: %v", region, err)
		}
	}
}

// moto lacks some actions, so no other test would notice that one of those is missing here.
func TestTheModulesActionsExist(t *testing.T) {
	files, _ := filepath.Glob("../../ansible/amazon/*.go")
	known, checked := services(awssdk.Config{}, &aws.Settings{}), 0
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		text := strings.ReplaceAll(string(source), `.tell("`, `"autoscaling:`)
		for _, match := range regexp.MustCompile(`"(`+strings.Join(slices.Collect(maps.Keys(known)), "|")+`):([A-Z][a-z]\w+)"[,)\n]`).FindAllStringSubmatch(text, -1) {
			if checked++; known[match[1]][match[2]] == nil {
				t.Errorf("%s uses %s:%s", file, match[1], match[2])
			}
		}
	}
	if checked < 50 {
		t.Errorf("only %d actions were found", checked)
	}
}
