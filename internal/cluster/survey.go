package cluster

import (
	"cmp"
	"context"
	"encoding/base64"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/slipway-project/slipway/internal/ansible/event"
	"github.com/slipway-project/slipway/internal/cluster/plan"
	"github.com/slipway-project/slipway/internal/cluster/survey"
	"github.com/slipway-project/slipway/internal/inventory"
	"github.com/slipway-project/slipway/internal/kube"
	"github.com/slipway-project/slipway/internal/value"
)

// silence shows nothing.
type silence struct{}

func (silence) Emit(event.Event) {}

// look is glance for a command that changes hosts. A step of a killed run may still be at work, so it waits for
// that, and then surveys every host again, since a step on one changes what the others report.
func (s *Session) look(ctx context.Context) (plan.Site, error) {
	site, err := s.glance(ctx)
	if err != nil {
		return site, err
	}
	var busy []string
	for _, h := range s.Spec.Hosts {
		if site.Found[h.Name].Has("has", "running-step") {
			busy = append(busy, h.Name)
		}
	}
	if len(busy) == 0 {
		return site, nil
	}
	s.Console.Say("Waiting for a step that another run has started on " + listed(busy))
	s.setGroups(map[string][]string{"busy": busy})
	if err := s.play(ctx, "wait.yml", &value.Dict{}, failuresOnly{s.Progress}); err != nil {
		return site, err
	}
	return s.glance(ctx)
}

// glance surveys every host of the file that is not left out.
func (s *Session) glance(ctx context.Context) (site plan.Site, err error) {
	var names []string
	for _, h := range s.Spec.Hosts {
		if !slices.Contains(s.leftOut, h.Name) {
			names = append(names, h.Name)
		}
	}
	site = plan.Site{Spec: s.Spec, LeftOut: s.leftOut, From: time.Now()}
	if site.Found, err = s.survey(ctx, names); err != nil {
		return site, err
	}
	site.Until = time.Now()
	for _, name := range s.leftOut {
		site.Found[name] = &survey.Host{Failure: "it is outside --limit"}
	}
	return site, nil
}

func (s *Session) survey(ctx context.Context, names []string) (map[string]*survey.Host, error) {
	s.setGroups(map[string][]string{"surveyed": names})
	facts := value.DictOf("api", apiFacts(s.Spec.API), "schedule", s.Spec.Backups.Schedule)
	if err := s.play(ctx, "survey.yml", facts, silence{}); err != nil {
		return nil, err
	}
	found := map[string]*survey.Host{}
	for _, name := range names {
		found[name] = s.readSurvey(name)
	}
	return found, nil
}

func (s *Session) readSurvey(name string) *survey.Host {
	described := s.result(name, "survey_host")
	h := survey.ParseHost(described.GetString("stdout"))
	if h.Fact("end") == "" {
		said := cmp.Or(h.Fact("problem"), described.GetString("stderr"), described.GetString("msg"), "it gave no whole answer")
		return &survey.Host{Failure: strings.Join(strings.Fields(said), " ")}
	}
	var healthy []string
	answers, _ := value.AsSlice(s.result(name, "survey_health").Get("results"))
	for _, answer := range answers {
		if answer, _ := answer.(*value.Dict); answer.Get("status") == int64(http.StatusOK) {
			healthy = append(healthy, answer.GetDict("item").GetString("ID"))
		}
	}
	h.Etcd = survey.ParseEtcd(s.result(name, "survey_members").GetString("content"), healthy)
	h.Nodes = survey.ParseNodes(s.result(name, "survey_nodes").GetString("stdout"))
	h.Services = survey.ParseServices(s.result(name, "survey_services").GetString("stdout"))
	h.HasIdlePolicies = survey.HasItems(s.result(name, "survey_policies").GetString("stdout"))
	h.Keyring, _ = base64.StdEncoding.DecodeString(s.result(name, "survey_keyring").GetString("content")) // what is cut short does not parse
	for _, answer := range kube.Dicts(s.result(name, "survey_kubelets"), "results") {
		if status, _ := answer.Get("status").(int64); status > 0 {
			h.Verified = append(h.Verified, kube.Name(answer.GetDict("item")))
		}
	}
	return h
}

// findLeavers asks the machine at each leaver's address whether it still is that node. The address
// came from the cluster, and may since have gone to something else.
func (s *Session) findLeavers(ctx context.Context, p *plan.Plan) error {
	var asked []string
	for _, leaver := range p.Leaving {
		var isListed bool
		s.Project.Vars.WithInventory(false, func(inv *inventory.Inventory) { isListed = inv.Listed(leaver.Name) != nil })
		address := leaver.Address
		if isListed {
			address = ""
		}
		if err := s.addHost(leaver.Name, address, nil); err != nil {
			return err
		}
		if isListed || address != "" {
			asked = append(asked, leaver.Name)
		}
	}
	if len(asked) == 0 {
		return nil
	}
	found, err := s.survey(ctx, asked)
	for _, leaver := range p.Leaving {
		leaver.IsOurs = found[leaver.Name] != nil && p.Owns(found[leaver.Name], leaver.Name)
	}
	return err
}
