// Package amazon holds the modules and the inventory source of amazon.aws. They run on the controller.
package amazon

import (
	"cmp"
	"context"
	"errors"
	"os/user"
	"strings"

	"github.com/slipway-project/slipway/internal/ansible/action"
	"github.com/slipway-project/slipway/internal/ansible/config"
	"github.com/slipway-project/slipway/internal/ansible/module"
	"github.com/slipway-project/slipway/internal/aws"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// definition is a module. Its Spec lacks what all of them share.
type definition struct {
	module.Spec
	options []option
	// retired modules also take the connection's options and variables of 2017.
	retired bool
	run     func(j *job) *value.Dict
}

// Actions returns the modules. Without dial they can only be described.
func Actions(dial aws.Dialer) []*action.Action {
	var actions []*action.Action
	for _, d := range []definition{
		instanceModule(), instanceInfoModule(), imageInfoModule(), keyModule(), tagModule(),
		securityGroupModule(), securityGroupInfoModule(), vpcModule(), vpcInfoModule(), subnetModule(), subnetInfoModule(),
		launchTemplateModule(), scaleGroupModule(), scaleGroupInfoModule(),
		remoteFactsModule(), imageFindModule(), launchConfigModule(), oldScaleGroupModule(), oldSecurityGroupModule(),
		oldVPCFactsModule(), retire(securityGroupInfoModule(), "ec2_group_facts"), retire(subnetInfoModule(), "ec2_vpc_subnet_facts"),
	} {
		d.options = append(d.options, connectionOptions(d.retired)...)
		d.Collection, d.Group, d.CheckMode, d.Options = cmp.Or(d.Collection, "amazon.aws"), "aws", true, declared(d.options)
		actions = append(actions, &action.Action{Spec: d.Spec, CallsAPI: true, Run: func(ctx context.Context, task action.Task) (*value.Dict, error) {
			return d.start(ctx, task, dial)
		}})
	}
	return actions
}

func (d *definition) start(ctx context.Context, task action.Task, dial aws.Dialer) (*value.Dict, error) {
	args, err := bind(d.Spec, d.options, task.Args())
	if err != nil {
		return nil, err
	}
	route, err := task.Route()
	if err != nil {
		return nil, err
	}
	settings := settingsFrom(args, route.Env, d.retired, task.BaseDir())
	if err := d.checkRoute(route, task.Becomes() && !hasOwnKey(args, &settings)); err != nil {
		return nil, err
	}
	client, err := connect(ctx, dial, settings)
	if err != nil {
		return nil, err
	}
	j := &job{ctx: ctx, client: client, args: args, check: task.Check(), warn: task.Warn, dir: task.BaseDir()}
	found := d.run(j)
	result := value.DictOf("changed", j.changed)
	if j.err != nil {
		if refusal, ok := errors.AsType[*aws.Refusal](j.err); ok {
			result.Set("error", value.DictOf("code", refusal.Code, "message", refusal.Message))
		}
		return result, j.err
	}
	if result.Update(found); task.Diff() && j.diffs != nil {
		result.Set("diff", j.diffs)
	}
	return result, nil
}

func connect(ctx context.Context, dial aws.Dialer, settings aws.Settings) (*aws.Client, error) {
	if dial == nil {
		return nil, errors.New("this command does not call AWS")
	}
	connection, err := dial(ctx, settings)
	return &aws.Client{Connection: connection}, err
}

// checkRoute refuses a task that Ansible would run with another machine's or user's credentials.
func (d *definition) checkRoute(route action.Route, needsUsersFiles bool) error {
	if !route.Local {
		return diag.Errorf(diag.Pos{}, "%s runs only on the controller, and this task is for %s, whose AWS credentials may differ", d.Name, route.Target).
			WithHint("add 'delegate_to: localhost' to use the controller's credentials")
	}
	if !needsUsersFiles {
		return nil
	}
	name := cmp.Or(route.Become.User, "root")
	if current, err := user.Current(); err == nil && current.Username == name {
		return nil
	}
	return diag.Errorf(diag.Pos{}, "%s cannot read the AWS credentials of the user %s", d.Name, name).
		WithHint("add 'become: false' to use your own, or give access_key and secret_key")
}

func connectionOptions(retired bool) []option {
	names := func(today, old string) []string {
		if retired {
			today += " " + old
		}
		return strings.Fields(today)
	}
	return []option{
		text("region", "Otherwise `AWS_REGION`, or the profile's.").also(names("aws_region", "ec2_region")...),
		text("profile", "A profile of `~/.aws`.").also("aws_profile"),
		text("access_key", "The ID of a key.").also(names("aws_access_key_id aws_access_key", "ec2_access_key")...),
		text("secret_key", "Its secret.").also(names("aws_secret_access_key aws_secret_key", "ec2_secret_key")...).secret(),
		text("session_token", "The token of a temporary key.").also(names("aws_session_token", "security_token access_token")...).secret(),
		text("endpoint_url", "A server in place of AWS's.").also(names("aws_endpoint_url", "ec2_url")...),
		flag("validate_certs", "Check the server's certificate.").or(true),
		path("aws_ca_bundle", "The certificates to trust."),
	}
}

func settingsFrom(args *value.Dict, env []string, retired bool, dir string) aws.Settings {
	s := aws.Settings{
		Region: args.GetString("region"), Profile: args.GetString("profile"), AccessKey: args.GetString("access_key"),
		SecretKey: args.GetString("secret_key"), SessionToken: args.GetString("session_token"),
		SkipVerify: args.Get("validate_certs") == false, Env: map[string]string{},
	}
	for _, pair := range env {
		name, text, _ := strings.Cut(pair, "=")
		s.Env[name] = text
	}
	s.Endpoint = cmp.Or(args.GetString("endpoint_url"), s.Getenv("AWS_URL"))
	if bundle := args.GetString("aws_ca_bundle"); bundle != "" {
		s.CABundle = config.ExpandPath(bundle, dir)
	}
	if retired {
		s.Endpoint = cmp.Or(s.Endpoint, s.Getenv("EC2_URL"))
		s.Region = cmp.Or(s.Region, s.Getenv("AWS_REGION", "AWS_DEFAULT_REGION", "EC2_REGION"))
		s.AccessKey = cmp.Or(s.AccessKey, s.Getenv("AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY", "EC2_ACCESS_KEY"))
		s.SecretKey = cmp.Or(s.SecretKey, s.Getenv("AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY", "EC2_SECRET_KEY"))
		s.SessionToken = cmp.Or(s.SessionToken, s.Getenv("AWS_SESSION_TOKEN", "AWS_SECURITY_TOKEN", "EC2_SECURITY_TOKEN"))
	}
	return s
}

func hasOwnKey(args *value.Dict, s *aws.Settings) bool {
	return cmp.Or(args.GetString("access_key"), s.Env["AWS_ACCESS_KEY_ID"], s.Env["AWS_ACCESS_KEY"]) != ""
}
