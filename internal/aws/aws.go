// Package aws calls the AWS API with plain data: it pages, retries and explains failures.
// The SDK is slow to compile, so only the sdk package imports it, and a Dialer leads there.
package aws

import (
	"context"
	"os"

	"github.com/slipway-project/slipway/internal/value"
)

// Settings say where calls go, and as whom. What is empty comes from AWS's variables and files.
type Settings struct {
	Region, Profile                    string
	AccessKey, SecretKey, SessionToken string
	// RoleARN is a role to assume with the other credentials.
	RoleARN            string
	Endpoint, CABundle string
	SkipVerify         bool
	// Env is laid over the process's environment.
	Env map[string]string
}

// Getenv returns the first of the variables that is not empty.
func (s *Settings) Getenv(names ...string) string {
	for _, name := range names {
		text, laidOver := s.Env[name]
		if !laidOver {
			text = os.Getenv(name)
		}
		if text != "" {
			return text
		}
	}
	return ""
}

// Connection makes single requests in one region.
type Connection struct {
	Region string
	// Send runs an action such as "ec2:DescribeVpcs". The input's names are those of the API, in
	// CamelCase or snake_case; the output's are in CamelCase. A refusal is a *Refusal.
	Send func(ctx context.Context, action string, input *value.Dict) (*value.Dict, error)
}

// Dialer reads the settings and the shared files. It sends nothing.
type Dialer func(ctx context.Context, settings Settings) (*Connection, error)

// Items returns the dicts in a list that d holds.
func Items(d *value.Dict, key string) []*value.Dict {
	items, _ := value.AsSlice(d.Get(key))
	dicts := make([]*value.Dict, 0, len(items))
	for _, item := range items {
		if dict, ok := item.(*value.Dict); ok {
			dicts = append(dicts, dict)
		}
	}
	return dicts
}
