package templar_test

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/slipway-project/slipway/internal/value"
)

// The kinds of failure. The first matters most: default, 'is defined' and first_found recover from it alone.
const (
	undefinedFailure = "error: undefined"
	syntaxFailure    = "error: syntax"    // also an unknown filter or test
	conditionFailure = "error: condition" // it is not a boolean
	recursionFailure = "error: recursion"
	typeFailure      = "error: type"
	valueFailure     = "error: value" // every other complaint of an operator, a method or a filter
)

// failureOf sorts Python's and Ansible's exceptions.
func failureOf(exception string) string {
	switch exception {
	case "UndefinedError", "AnsibleUndefinedVariable":
		return undefinedFailure
	case "TemplateSyntaxError", "TemplateAssertionError":
		return syntaxFailure
	case "AnsibleBrokenConditionalError":
		return conditionFailure
	case "RecursionError":
		return recursionFailure
	case "TypeError", "AnsibleTypeError", "AnsibleVariableTypeError":
		return typeFailure
	}
	return valueFailure
}

// exceptionLine finds the exceptions of a traceback, each of which is the cause of the next.
var exceptionLine = regexp.MustCompile(`(?m)^(?:\w+\.)*(\w*(?:Error|Variable))(?::|$)`)

// raised returns the exception that a filter raised, whatever that filter caught, or else the first of all.
func raised(report string) (exception string) {
	lines := exceptionLine.FindAllStringSubmatch(report, -1)
	for i, line := range lines {
		if i == 0 {
			exception = line[1]
		} else if line[1] == "AnsibleTemplatePluginRuntimeError" {
			return lines[i-1][1]
		}
	}
	return exception
}

// ansibleFailure reads the kind from the report of a failed task. Before 2.19 there is no traceback, only a message.
func ansibleFailure(t *testing.T, report string) string {
	if regexp.MustCompile(`required Python library|You need to install|must be installed`).MatchString(report) {
		t.Fatalf("this Ansible lacks a library, so its failure is no answer:\n%.600s", report)
	}
	if strings.Contains(report, "[ERROR]: Task failed") {
		return failureOf(raised(report))
	}
	for _, sign := range []struct{ text, failure string }{
		{"recursive loop detected", recursionFailure},
		{"template error while templating string", syntaxFailure},
		{"Unexpected templating type error", typeFailure},
		{"an option with an undefined variable", undefinedFailure},
		{"error while evaluating conditional", undefinedFailure},
	} {
		if strings.Contains(report, sign.text) {
			return sign.failure
		}
	}
	return valueFailure
}

func ownFailure(err error) string {
	if exception, ok := errors.AsType[*value.Error](err); ok {
		return failureOf(exception.Kind)
	}
	return valueFailure
}
