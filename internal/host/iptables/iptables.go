// Package iptables changes the running firewall's rules, chains and policies.
package iptables

import (
	"context"
	"errors"
	"strings"

	"github.com/slipway-project/slipway/internal/host/process"
	"github.com/slipway-project/slipway/internal/host/tool"
)

// Chain is a chain of one table. Its methods report whether they changed it. A refusal is a *tool.Error.
type Chain struct {
	Env   process.Environment
	IPv6  bool
	Table string
	// Name is nil for every chain of the table, which only Flush accepts.
	Name *string
	// Wait is how many seconds to wait for the xtables lock, if not empty.
	Wait string
}

// Rule is the arguments of iptables that describe a rule, such as "-p", "tcp", "-j", "ACCEPT".
type Rule []string

func (c Chain) program() string {
	if c.IPv6 {
		return "ip6tables"
	}
	return "iptables"
}

func (c Chain) arguments(operation string, rest ...string) []string {
	args := []string{"-t", c.Table, operation}
	if c.Name != nil {
		args = append(args, *c.Name)
	}
	args = append(args, rest...)
	if c.Wait != "" {
		args = append(args, "-w", c.Wait)
	}
	return args
}

func (c Chain) succeeds(ctx context.Context, operation string, rest ...string) (bool, error) {
	answer, err := tool.Ask(ctx, c.Env, c.program(), c.arguments(operation, rest...)...)
	return answer.Code == 0, err
}

func (c Chain) change(ctx context.Context, operation string, rest ...string) (bool, error) {
	_, err := tool.Change(ctx, c.Env, c.program(), c.arguments(operation, rest...)...)
	return err == nil, err
}

// Flush deletes every rule. It always counts as a change.
func (c Chain) Flush(ctx context.Context) (bool, error) {
	if _, err := tool.Find(c.Env, c.program()); err != nil {
		return false, err
	}
	return c.change(ctx, "-F")
}

// SetPolicy sets what a built-in chain does with a packet that no rule matches.
func (c Chain) SetPolicy(ctx context.Context, policy string) (bool, error) {
	listed, err := tool.Read(ctx, c.Env, c.program(), c.arguments("-L", "--numeric")...)
	heading, _, _ := strings.Cut(listed.Stdout, "\n")
	switch {
	case err != nil:
		return false, err
	case !strings.Contains(heading, "(policy "):
		return false, errors.New("Can't detect current policy")
	case strings.Contains(heading, "(policy "+policy+")"):
		return false, nil
	}
	return c.change(ctx, "-P", policy)
}

// Exists reports whether the table has the chain.
func (c Chain) Exists(ctx context.Context) (bool, error) { return c.succeeds(ctx, "-L", "--numeric") }

// SetExists creates or deletes the chain.
func (c Chain) SetExists(ctx context.Context, wanted bool) (bool, error) {
	exists, err := c.Exists(ctx)
	switch {
	case err != nil || exists == wanted:
		return false, err
	case wanted:
		return c.change(ctx, "-N")
	}
	return c.change(ctx, "-X")
}

// Append adds a rule last, unless the chain has it.
func (c Chain) Append(ctx context.Context, rule Rule) (bool, error) {
	if has, err := c.succeeds(ctx, "-C", rule...); err != nil || has {
		return false, err
	}
	return c.change(ctx, "-A", rule...)
}

// Insert adds a rule at a position, or first if that is empty, unless the chain has the rule anywhere.
func (c Chain) Insert(ctx context.Context, position string, rule Rule) (bool, error) {
	if has, err := c.succeeds(ctx, "-C", rule...); err != nil || has {
		return false, err
	}
	return c.change(ctx, "-I", append(strings.Fields(position), rule...)...)
}

// Delete removes a rule, if the chain has it.
func (c Chain) Delete(ctx context.Context, rule Rule) (bool, error) {
	if has, err := c.succeeds(ctx, "-C", rule...); err != nil || !has {
		return false, err
	}
	return c.change(ctx, "-D", rule...)
}
