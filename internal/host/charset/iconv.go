package charset

import (
	"context"
	"errors"
	"strings"

	"github.com/slipway-project/slipway/internal/host/process"
)

// The East Asian and the rarer encodings are left to the machine's iconv: their tables would add a megabyte to
// every agent.
func iconvName(name string) string {
	return map[string]string{
		"cp273": "IBM273", "cp500": "IBM500", "cp875": "IBM875", "cp1026": "IBM1026", "cp737": "CP737", "cp775": "CP775", "cp857": "IBM857",
		"cp861": "IBM861", "cp864": "IBM864", "cp869": "IBM869", "tis620": "TIS-620", "iso2022jp": "ISO-2022-JP", "johab": "JOHAB",
		"gbk": "GBK", "cp936": "GBK", "gb2312": "GB2312", "gb18030": "GB18030", "big5": "BIG5", "cp950": "CP950",
		"shiftjis": "SHIFT_JIS", "sjis": "SHIFT_JIS", "cp932": "CP932", "eucjp": "EUC-JP", "euckr": "EUC-KR", "cp949": "CP949",
	}[normal(name)]
}

func iconv(from, to, text string) (string, error) {
	ran, err := process.Environment{}.RunWithInput(context.Background(), text, "iconv", "-f", from, "-t", to)
	if err == nil && ran.Code != 0 {
		err = errors.New(strings.TrimSpace(ran.Stderr))
	}
	return ran.Stdout, err
}
