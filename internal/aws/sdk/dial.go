// Package sdk reaches AWS through its SDK. Nothing else imports that SDK.
package sdk

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	awssdk "github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/credentials/stscreds"
	"github.com/aws/aws-sdk-go-v2/feature/ec2/imds"
	"github.com/aws/aws-sdk-go-v2/service/sts"
	"github.com/aws/smithy-go"
	"github.com/aws/smithy-go/logging"
	"golang.org/x/net/http/httpproxy"

	"github.com/slipway-project/slipway/internal/aws"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

// Dial is an aws.Dialer.
func Dial(ctx context.Context, s aws.Settings) (*aws.Connection, error) {
	options, err := loadOptions(&s)
	if err != nil {
		return nil, err
	}
	cfg, err := config.LoadDefaultConfig(ctx, options...)
	if missing, ok := errors.AsType[config.SharedConfigProfileNotExistError](err); ok && missing.Profile == "default" {
		err = fmt.Errorf("%w: there is no key and no default profile", aws.ErrNoCredentials)
	}
	if err != nil {
		return nil, diag.Errorf(diag.Pos{}, "cannot read the AWS settings: %w", err).
			WithHint("check the profile's name, ~/.aws/config and ~/.aws/credentials")
	}
	if err := checkRegion(cfg.Region, cfg.BaseEndpoint != nil); err != nil {
		return nil, err
	}
	if s.RoleARN != "" {
		cfg.Credentials = awssdk.NewCredentialsCache(stscreds.NewAssumeRoleProvider(sts.NewFromConfig(cfg), s.RoleARN))
	}
	services := services(cfg, &s)
	send := func(ctx context.Context, action string, input *value.Dict) (*value.Dict, error) {
		service, name, _ := strings.Cut(action, ":")
		run := services[service][name]
		if run == nil {
			return nil, errors.New("Slipway has no such action")
		}
		if _, err := cfg.Credentials.Retrieve(ctx); err != nil {
			return nil, noCredentials(err)
		}
		output, err := run(ctx, input)
		return output, plain(err)
	}
	return &aws.Connection{Region: cfg.Region, Send: send}, nil
}

func noCredentials(err error) error {
	if strings.Contains(err.Error(), "no EC2 IMDS role found") { // the last source that is tried
		return fmt.Errorf("%w in the options, the environment, ~/.aws or an instance's role", aws.ErrNoCredentials)
	}
	return fmt.Errorf("%w: %w", aws.ErrNoCredentials, err)
}

// plain strips the SDK's layers from an error.
func plain(err error) error {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return &aws.Refusal{Code: refusal.ErrorCode(), Message: strings.TrimSpace(refusal.ErrorMessage())}
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure
	}
	if failure, ok := errors.AsType[*awshttp.ResponseError](err); ok && failure.HTTPStatusCode() >= http.StatusMultipleChoices {
		return fmt.Errorf("the server answered '%s', and not in AWS's format", failure.Response.Status)
	}
	if failure, ok := errors.AsType[*smithy.OperationError](err); ok {
		return failure.Err
	}
	return err
}

func checkRegion(region string, ownEndpoint bool) error {
	if region == "" {
		return diag.Errorf(diag.Pos{}, "no AWS region is set").WithHint("set 'region' or AWS_REGION, or give the profile a region")
	}
	// Other clouds with this API name their regions as they like.
	if !ownEndpoint && !regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+$`).MatchString(region) {
		return diag.Errorf(diag.Pos{}, "'%s' is not an AWS region", region).WithHint("a region looks like us-east-1; us-east-1a is a zone in it")
	}
	return nil
}

type loadOption = func(*config.LoadOptions) error

func loadOptions(s *aws.Settings) ([]loadOption, error) {
	if err := checkEnv(s.Env); err != nil {
		return nil, err
	}
	identity, err := identityOption(s)
	if err != nil {
		return nil, err
	}
	home := s.Getenv("HOME")
	options := []loadOption{
		identity, config.WithHTTPClient(httpClient(s)), config.WithLogger(logging.Nop{}),
		config.WithRegion(cmp.Or(s.Region, s.Getenv("AWS_REGION", "AWS_DEFAULT_REGION"))),
		config.WithBaseEndpoint(cmp.Or(s.Endpoint, s.Env["AWS_ENDPOINT_URL"])),
		config.WithSharedConfigFiles([]string{sharedFile(s.Getenv("AWS_CONFIG_FILE"), home, "config")}),
		config.WithSharedCredentialsFiles([]string{sharedFile(s.Getenv("AWS_SHARED_CREDENTIALS_FILE"), home, "credentials")}),
	}
	if strings.EqualFold(s.Getenv("AWS_EC2_METADATA_DISABLED"), "true") {
		options = append(options, config.WithEC2IMDSClientEnableState(imds.ClientDisabled))
	}
	if text := s.Env["AWS_MAX_ATTEMPTS"]; text != "" {
		attempts, err := strconv.Atoi(text)
		if err != nil || attempts < 1 {
			return nil, fmt.Errorf("AWS_MAX_ATTEMPTS must be a positive number, not '%s'", text)
		}
		options = append(options, config.WithRetryMaxAttempts(attempts))
	}
	if s.Env["AWS_RETRY_MODE"] == "adaptive" {
		options = append(options, config.WithRetryMode(awssdk.RetryModeAdaptive))
	}
	if path := cmp.Or(s.CABundle, s.Getenv("AWS_CA_BUNDLE")); path != "" {
		bundle, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("cannot read the CA bundle for AWS: %w", err)
		}
		options = append(options, config.WithCustomCABundle(bytes.NewReader(bundle)))
	}
	return options, nil
}

func sharedFile(named, home, name string) string {
	if home == "" {
		home = filepath.Dir(filepath.Dir(config.DefaultSharedConfigFilename()))
	}
	if rest, underHome := strings.CutPrefix(cmp.Or(named, "~/.aws/"+name), "~/"); underHome {
		return filepath.Join(home, rest)
	}
	return named
}

func identityOption(s *aws.Settings) (loadOption, error) {
	key := cmp.Or(s.AccessKey, s.Getenv("AWS_ACCESS_KEY_ID", "AWS_ACCESS_KEY"))
	secret := cmp.Or(s.SecretKey, s.Getenv("AWS_SECRET_ACCESS_KEY", "AWS_SECRET_KEY"))
	token := cmp.Or(s.SessionToken, s.Getenv("AWS_SESSION_TOKEN"))
	profile := cmp.Or(s.Profile, s.Getenv("AWS_PROFILE", "AWS_DEFAULT_PROFILE"))
	switch {
	case profile != "" && key+secret+token != "":
		return nil, diag.Errorf(diag.Pos{}, "Passing both a profile and access tokens is not supported.").
			WithHint("they may be for different accounts; drop the profile '%s' or the keys, in the options and the environment", profile)
	case (key == "") != (secret == ""):
		return nil, diag.Errorf(diag.Pos{}, "only half of an AWS key is set").WithHint("give both the access key and the secret key")
	case key != "":
		return config.WithCredentialsProvider(credentials.NewStaticCredentialsProvider(key, secret, token)), nil
	case profile == "" && os.Getenv("AWS_ACCESS_KEY_ID")+os.Getenv("AWS_ACCESS_KEY")+os.Getenv("AWS_PROFILE")+os.Getenv("AWS_DEFAULT_PROFILE") != "":
		profile = "default" // Env has emptied what the SDK would otherwise find in the process
	}
	return config.WithSharedConfigProfile(profile), nil
}

// checkEnv refuses a variable that the SDK reads only from the process's own environment.
func checkEnv(env map[string]string) error {
	honoured := strings.Fields("ACCESS_KEY_ID ACCESS_KEY SECRET_ACCESS_KEY SECRET_KEY SESSION_TOKEN PROFILE DEFAULT_PROFILE URL" +
		" CONFIG_FILE SHARED_CREDENTIALS_FILE MAX_ATTEMPTS RETRY_MODE")
	const cannotBeEmptied = "REGION DEFAULT_REGION CA_BUNDLE EC2_METADATA_DISABLED ENDPOINT_URL"
	const processOnly = "ROLE_ WEB_IDENTITY_ CONTAINER_ USE_ EC2_METADATA_ IGNORE_CONFIGURED_ ENDPOINT_URL_S"
	for _, name := range slices.Sorted(maps.Keys(env)) {
		short, isAWS := strings.CutPrefix(name, "AWS_")
		if !isAWS || env[name] == os.Getenv(name) || slices.Contains(honoured, short) {
			continue
		}
		refused := slices.ContainsFunc(strings.Fields(processOnly), func(start string) bool { return strings.HasPrefix(short, start) })
		if slices.Contains(strings.Fields(cannotBeEmptied), short) {
			refused = env[name] == ""
		}
		if refused {
			return diag.Errorf(diag.Pos{}, "%s cannot be changed in this way by a task's 'environment'", name).
				WithHint("set it where Slipway is started, or use a profile")
		}
	}
	return nil
}

func httpClient(s *aws.Settings) *awshttp.BuildableClient {
	proxies := httpproxy.Config{
		HTTPProxy: s.Getenv("http_proxy", "HTTP_PROXY"), HTTPSProxy: s.Getenv("https_proxy", "HTTPS_PROXY"), NoProxy: s.Getenv("no_proxy", "NO_PROXY"),
	}
	proxy := proxies.ProxyFunc()
	return awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) {
		t.Proxy = func(r *http.Request) (*url.URL, error) { return proxy(r.URL) }
		t.TLSClientConfig.InsecureSkipVerify = s.SkipVerify
		// Each task has its own client, whose sockets should not outlive it by much.
		t.ResponseHeaderTimeout, t.IdleConnTimeout = time.Minute, 5*time.Second
	})
}

// endpoint returns where one service is, if the settings say other than the SDK has found.
func endpoint(s *aws.Settings, service string, found *string) *string {
	own := s.Getenv("AWS_ENDPOINT_URL_" + service)
	if strings.EqualFold(s.Getenv("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS"), "true") {
		own = ""
	}
	if address := cmp.Or(s.Endpoint, own, s.Env["AWS_ENDPOINT_URL"]); address != "" {
		return &address
	}
	return found
}
