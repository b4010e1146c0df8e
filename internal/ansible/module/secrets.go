package module

import (
	"strings"

	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/value"
)

const hiddenValue = "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER"

func (o *Option) isSecret(args *value.Dict) bool {
	return o.Secret || (o.SecretWhen != "" && value.Truthy(args.Get(o.SecretWhen)))
}

// HideSecrets masks, in place, the values of the secret options and the passwords of URLs in a result.
// The arguments are as Bind returns them.
func (s *Spec) HideSecrets(args, result *value.Dict) {
	s.maskSecretOptions(args, result)
	failed := value.Truthy(result.Get("failed"))
	for _, key := range result.Names() {
		if s.isReport(key, failed) {
			result.Set(key, mapStrings(result.Get(key), diag.MaskPasswords))
		}
	}
}

// isReport tells the keys of a result that are for people to read from the data that a later task may use.
// A mask in data would make that task write asterisks in place of the password.
func (s *Spec) isReport(key string, failed bool) bool {
	switch key {
	case "cmd", "command", "msg", "warnings":
		return failed || !s.RawOutput
	case "content", "json":
		return false
	}
	return failed && !s.RawOutput
}

func (s *Spec) maskSecretOptions(args, target *value.Dict) {
	for _, option := range s.Options {
		secret := args.GetString(option.Name)
		if secret == "" || !option.isSecret(args) {
			continue
		}
		mapStrings(target, func(text string) string {
			if text == secret {
				return hiddenValue
			}
			return strings.ReplaceAll(text, secret, "********")
		})
	}
}

// Invocation returns a result's "invocation" for the given arguments, without their secrets, or nil if they
// are not valid. Later tasks can read it if it is registered, so only then do URLs keep their passwords.
func (s *Spec) Invocation(given *value.Dict, registered bool) *value.Dict {
	bound, err := s.Bind(given)
	if err != nil {
		return nil
	}
	shown := value.DeepCopy(bound).(*value.Dict)
	s.maskSecretOptions(bound, shown)
	invocation := value.DictOf("module_args", shown)
	for _, option := range s.Options {
		isGiven := bound.Get(option.Name) != nil
		switch {
		case isGiven && option.Censored:
			shown.Set(option.Name, hiddenValue)
			invocation.Set(option.Name, "CENSORED: "+option.Name+" is a no_log parameter")
		case isGiven && option.isSecret(bound), option.SecretIfDict && bound.GetDict(option.Name) != nil:
			shown.Set(option.Name, hiddenValue)
		case !isGiven && !option.Internal():
			shown.Set(option.Name, nil)
		}
	}
	for _, alias := range given.Names() {
		if option := s.Option(alias); option != nil {
			shown.Set(alias, shown.Get(option.Name))
		}
	}
	if !registered {
		mapStrings(shown, diag.MaskPasswords)
	}
	return invocation
}

// mapStrings applies edit to every string of v, changing lists and dicts in place.
func mapStrings(v value.Value, edit func(string) string) value.Value {
	switch v := v.(type) {
	case string:
		return edit(v)
	case *value.List:
		for i, item := range v.Items {
			v.Items[i] = mapStrings(item, edit)
		}
	case *value.Dict:
		for key, item := range v.All() {
			v.Set(key, mapStrings(item, edit))
		}
	}
	return v
}
