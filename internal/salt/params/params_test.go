package params

import (
	"fmt"
	"testing"

	"github.com/slipway-project/slipway/internal/value"
)

func TestBindWordsMistakesAsPythonDoes(t *testing.T) {
	for _, c := range []struct {
		args     []value.Value
		keywords *value.Dict
		want     string
	}{
		{[]value.Value{"a", int64(2)}, nil, "a 2 :"},
		{[]value.Value{int64(1)}, value.DictOf("b", "3", "sep", nil), "1 3 :"},
		{nil, nil, "get() missing 2 required positional arguments: 'a' and 'b'"},
		{[]value.Value{"a"}, value.DictOf("a", 1), "get() got multiple values for argument 'a'"},
		{[]value.Value{"a"}, value.DictOf("c", 1), "get() got an unexpected keyword argument 'c'"},
		{[]value.Value{"a", true, "c", "d"}, nil, "get() takes from 2 to 3 positional arguments but 4 were given"},
		{[]value.Value{nil, true}, nil, "get() argument 'a' must be str, not NoneType"},
	} {
		a, b, sep := "", 0, ":"
		err := Bind("pillar.get", c.args, c.keywords, "a b sep??", &a, &b, &sep)
		got := fmt.Sprint(a, " ", b, " ", sep)
		if err != nil {
			got = err.Error()
		}
		if got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}

func TestBindCollectsTheRest(t *testing.T) {
	var first, flag value.Value
	var more []value.Value
	var others *value.Dict
	err := Bind("f", []value.Value{"a", "b", "c"}, value.DictOf("flag", 1, "x", 2), "first * flag? **", &first, &more, &flag, &others)
	if got := value.Repr(value.Tuple{first, value.Tuple(more), flag, others}); err != nil || got != "('a', ('b', 'c'), 1, {'x': 2})" {
		t.Errorf("got %s, %v", got, err)
	}
}
