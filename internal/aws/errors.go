package aws

import (
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
)

// Refusal is an error that AWS itself returned.
type Refusal struct{ Code, Message string }

func (r *Refusal) Error() string { return r.Code + ": " + r.Message }

// ErrNoCredentials means that no source gave credentials.
var ErrNoCredentials = errors.New("no usable AWS credentials")

// Code returns AWS's code for err, or "".
func Code(err error) string {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal.Code
	}
	return ""
}

// IsNotFound reports whether EC2 knows no resource of the name or ID that it was given.
func IsNotFound(err error) bool { return strings.Contains(Code(err), ".NotFound") }

// IsDenied reports whether a policy forbids the call.
func IsDenied(err error) bool {
	return hasCode(err, "UnauthorizedOperation", "AccessDenied", "AccessDeniedException")
}

func isThrottled(err error) bool {
	return hasCode(err, "RequestLimitExceeded", "Throttling", "ThrottlingException", "RequestThrottled",
		"EC2ThrottledException", "TooManyRequestsException", "ResourceContention")
}

func hasCode(err error, codes ...string) bool { return slices.Contains(codes, Code(err)) }

// mayBeLagging reports whether err is what AWS says of something that it has only just made.
func mayBeLagging(err error) bool {
	refusal, ok := errors.AsType[*Refusal](err)
	if !ok || strings.HasPrefix(refusal.Code, "InvalidAMI") || strings.HasPrefix(refusal.Code, "InvalidPermission") {
		return false
	}
	return IsNotFound(err) || strings.Contains(strings.ToLower(strings.ReplaceAll(refusal.Message, " ", "")), "invalidiaminstanceprofile")
}

func explain(action, region string, err error) error {
	explained := diag.Errorf(diag.Pos{}, "%s failed in %s: %w", action, region, err)
	explained.Hint = hintFor(action, region, err)
	return explained
}

func hintFor(action, region string, err error) string {
	code := Code(err)
	_, unresolved := errors.AsType[*net.DNSError](err)
	switch {
	case errors.Is(err, ErrNoCredentials):
		return "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or name a profile of ~/.aws with AWS_PROFILE or 'profile'"
	case IsDenied(err):
		return "allow " + action + " in the IAM policy of these credentials"
	case hasCode(err, "AuthFailure", "InvalidClientTokenId", "SignatureDoesNotMatch", "OptInRequired"):
		return "check the keys, and that the account has enabled " + region
	case hasCode(err, "ExpiredToken", "RequestExpired"):
		return "renew the session's credentials, and check this machine's clock"
	case isThrottled(err):
		return "AWS still limits the rate after several tries; lower 'forks', or set 'throttle' on the task"
	case strings.HasPrefix(code, "InvalidAMI") || strings.Contains(err.Error(), "AMI"):
		return "an image's ID belongs to one region; find the one for " + region + " with ec2_ami_info"
	case IsNotFound(err):
		return "check the name or ID, and that it belongs to this account and to " + region
	case code == "DependencyViolation" || code == "ResourceInUse":
		return "remove what still uses it first"
	case code == "InsufficientInstanceCapacity":
		return "try another availability zone or instance type"
	case strings.HasSuffix(code, "LimitExceeded"):
		return "remove some, or ask for more in Service Quotas"
	case unresolved:
		return fmt.Sprintf("check that '%s' is a region, and that this machine can resolve names", region)
	case code == "" || code == "UnknownError":
		return fmt.Sprintf("check the network, the region '%s', and 'endpoint_url' or AWS_ENDPOINT_URL", region)
	}
	return ""
}
