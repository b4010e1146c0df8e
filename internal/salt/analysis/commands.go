package analysis

import (
	"context"
	"fmt"
	"strings"

	"github.com/slipway-project/slipway/internal/check"
	"github.com/slipway-project/slipway/internal/diag"
	"github.com/slipway-project/slipway/internal/salt"
	"github.com/slipway-project/slipway/internal/salt/compile"
	"github.com/slipway-project/slipway/internal/salt/render"
	"github.com/slipway-project/slipway/internal/value"
)

// Command checks a salt or salt-call command line that a step at pos gives on a node, and the states that it applies.
func (c *Checker) Command(ctx context.Context, argv []string, node string, pos diag.Pos, isCertain bool) {
	forecast, err := c.master.Foresee(ctx, argv[0], argv[1:], node)
	if err != nil {
		// Without an inventory, its node groups are unknown.
		c.report.Add(check.FromError(check.BadOption, check.ErrorIf(isCertain && !c.isBlind), diag.At(pos, err)))
		return
	}
	if forecast.Target != "" && forecast.Hosts == nil && !forecast.IsUndecided && !c.isBlind {
		c.report.Add(check.Finding{
			Rule: check.UnknownTarget, Severity: check.Warning, Pos: pos, Token: forecast.Target,
			Message: fmt.Sprintf("the target '%s' picks no host", forecast.Target), Hint: "'slipway hosts' shows what a target picks",
		})
	}
	for i := 0; i < len(forecast.Calls) && len(c.minions) > 0; i++ {
		switch call := forecast.Calls[i]; {
		case c.minions[0].Knows(call.Function) != nil:
			c.report.Add(unknownFunction(call.Function, pos, isCertain, c.minions[0].Knows(call.Function)))
		case call.Function == "state.sls" || call.Function == "state.apply" || call.Function == "state.highstate":
			c.applied(ctx, call, forecast.Hosts, pos, isCertain)
		}
	}
}

func (c *Checker) applied(ctx context.Context, call salt.Call, hosts []salt.Minion, pos diag.Pos, isCertain bool) {
	mods := call.Keywords.Get("mods")
	if len(call.Args) > 0 && call.Function != "state.highstate" {
		mods = call.Args[0]
	}
	names, isText := value.AsString(mods)
	if mods != nil && !isText {
		return
	}
	var request compile.Request
	for name := range strings.FieldsFuncSeq(names, func(r rune) bool { return r == ',' || r == ' ' }) {
		if !c.exists(name, pos, isCertain) {
			return
		}
		request.SLS = append(request.SLS, name)
	}
	// Other keywords, such as pillar= and exclude=, change what is compiled.
	keywords := call.Keywords.Copy()
	keywords.Delete("mods")
	keywords.Delete("test")
	if c.isBlind || len(hosts) == 0 || keywords.Len() > 0 {
		for _, name := range request.SLS {
			c.Alone(ctx, name)
		}
		return
	}
	for _, host := range hosts {
		a := c.begin(ctx, host, true)
		if a == nil {
			continue
		}
		if a.asked, a.isGuess = pos, a.isGuess || !isCertain; request.SLS == nil {
			a.highstate()
			continue
		}
		a.compile(request)
		a.judge()
	}
}

func (c *Checker) exists(sls string, pos diag.Pos, isCertain bool) bool {
	if _, _, found := render.FindSLS(c.roots, salt.BaseEnv, c.renderer.Expand(c.roots, salt.BaseEnv, sls)[0]); found {
		return true
	}
	nearest, isSlip := check.Nearest(sls, c.listing().States)
	c.report.Add(check.Finding{
		Rule: check.MissingFile, Severity: check.ErrorIf(isCertain || isSlip), Pos: pos, Token: sls, Message: fmt.Sprintf("there is no sls '%s'", sls),
	}.Suggesting(nearest, diag.Pos{}))
	return false
}
