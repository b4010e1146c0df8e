package alternatives

import (
	"reflect"
	"testing"
)

func TestRedHatDisplay(t *testing.T) {
	got := parseDisplay("manual", `manual - status is auto.
 link currently points to /opt/a b/java
/opt/a b/java - family jdk.x86_64 priority -5
 slave jre: /opt/jre
 follower gone: (null)
Current `+"`best'"+` version is /opt/a b/java.
`)
	choice := &Choice{"/opt/a b/java", "jdk.x86_64", -5, []Follower{{Name: "jre", Path: "/opt/jre"}}}
	if want := (Group{Current: choice.Path, Choices: map[string]*Choice{choice.Path: choice}}); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
