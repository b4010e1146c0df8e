package aws

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

func TestWhatIsRepeatedAndForHowLong(t *testing.T) {
	for _, c := range []struct {
		action, code string
		hasCreated   bool
		limit        time.Duration
	}{
		{"ec2:DescribeVpcs", "RequestLimitExceeded", false, throttledFor},
		{"autoscaling:DeleteAutoScalingGroup", "ScalingActivityInProgress", false, throttledFor},
		{"ec2:DescribeVpcs", "InvalidVpcID.NotFound", false, 0},
		{"ec2:DescribeVpcs", "InvalidVpcID.NotFound", true, ownLag},
		{"ec2:CreateTags", "InvalidGroup.NotFound", false, otherLag},
		{"ec2:RunInstances", "InvalidAMIID.NotFound", true, 0},
		{"ec2:CreateVpc", "VpcLimitExceeded", false, 0},
		{"ec2:CreateVpc", "UnauthorizedOperation", false, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			calls, start := 0, time.Now()
			client := Client{&Connection{Send: func(context.Context, string, *value.Dict) (*value.Dict, error) {
				calls++
				return nil, &Refusal{Code: c.code}
			}}, c.hasCreated}
			_, err := client.Call(t.Context(), c.action, nil)
			if took := time.Since(start); Code(err) != c.code || took < c.limit || took > c.limit+longestPause || calls > 35 || (c.limit == 0 && calls != 1) {
				t.Errorf("%+v: %d calls in %s gave %v", c, calls, took, err)
			}
		})
	}
}

func TestAPageThatRepeatsIsAnError(t *testing.T) {
	client := Client{Connection: &Connection{Send: func(context.Context, string, *value.Dict) (*value.Dict, error) {
		return value.DictOf("NextToken", "same"), nil
	}}}
	if _, err := client.Call(t.Context(), "ec2:DescribeVpcs", nil); err == nil || !strings.Contains(err.Error(), "same page") {
		t.Errorf("got %v", err)
	}
}

func TestAnInterruptEndsAWait(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	if err := Await(ctx, time.Hour, func() (bool, error) { cancel(); return false, nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestHints(t *testing.T) {
	for want, cause := range map[string]error{
		"allow ec2:RunInstances in the IAM policy": &Refusal{Code: "UnauthorizedOperation"},
		"with ec2_ami_info":                        &Refusal{Code: "InvalidAMIID.NotFound"},
		"'xx-east-9' is a region":                  &net.DNSError{IsNotFound: true},
		"set AWS_ACCESS_KEY_ID":                    ErrNoCredentials,
	} {
		if err := diag.Locate(explain("ec2:RunInstances", "xx-east-9", cause)); !strings.Contains(err.Hint, want) || !strings.Contains(err.Message, "ec2:RunInstances") {
			t.Errorf("%v gave %q and the hint %q", cause, err.Message, err.Hint)
		}
	}
}
