package analysis

import "github.com/slipway-project/slipway/internal/check"

// sitedFinding is a finding, and where its text is rendered.
type sitedFinding struct {
	check.Finding
	site site
}

// keep holds a finding back until it is known whether its text is secret.
func (a *analysis) keep(s site, f check.Finding) { a.found = append(a.found, sitedFinding{f, s}) }

// publish reports the findings. Those in a no_log task, or in a variable that one uses, are marked as secret.
func (a *analysis) publish() {
	secretVariables := a.secretVariables()
	for _, f := range a.found {
		f.IsSecret = f.IsSecret || a.isSecret(f.site) || secretVariables[f.site.variable]
		a.report.Add(f.Finding)
	}
}

func (a *analysis) isSecret(s site) bool {
	if s.task == nil {
		return a.Loader.MayBeSecret(nil)
	}
	return a.Loader.MayBeSecret(s.task.Frame)
}

// secretVariables returns those that no_log tasks use, directly or through other variables.
func (a *analysis) secretVariables() map[string]bool {
	var pending []rendering
	byVariable := map[string][]rendering{}
	for _, r := range a.renderings {
		if a.isSecret(r.site) {
			pending = append(pending, r)
		} else if r.variable != "" {
			byVariable[r.variable] = append(byVariable[r.variable], r)
		}
	}
	secret := map[string]bool{}
	for i := 0; i < len(pending); i++ {
		for _, use := range pending[i].Uses {
			if path, _ := direct(use.Path); !secret[path.Name] {
				secret[path.Name] = true
				pending = append(pending, byVariable[path.Name]...)
			}
		}
	}
	return secret
}
