// Package pyrandom is Python's random.Random: a given seed gives the numbers that Python gives.
package pyrandom

import (
	cryptorand "crypto/rand"
	"crypto/sha512"
	"encoding/binary"
	"math"
	"math/big"

	"github.com/slipway-project/slipway/internal/value"
)

// The sizes of MT19937, the Mersenne Twister.
const (
	stateWords = 624
	shiftWords = 397
)

// Random is one sequence of numbers. The zero Random takes them from the system's secure source.
type Random struct {
	state []uint32
	next  int
}

// New is random.Random(seed). None gives the zero Random.
func New(seed value.Value) (*Random, error) {
	if text, ok := value.AsString(seed); ok {
		seed = value.Bytes(text)
	}
	n, isInt := value.AsBig(seed)
	switch seed := seed.(type) {
	case nil:
		return &Random{}, nil
	case value.Bytes:
		digest := sha512.Sum512([]byte(seed))
		n = new(big.Int).SetBytes(append([]byte(seed), digest[:]...))
	case float64:
		n = new(big.Int).SetUint64(floatHash(seed))
	default:
		if !isInt {
			return nil, value.Errorf("TypeError", "The only supported seed types are: None, int, float, str and bytes.")
		}
	}
	data := n.FillBytes(make([]byte, 4*max(1, (n.BitLen()+31)/32)))
	key := make([]uint32, len(data)/4)
	for i := range key {
		key[i] = binary.BigEndian.Uint32(data[len(data)-4*(i+1):])
	}
	return &Random{state: initialState(key), next: stateWords}, nil
}

// floatHash is Python's hash of a float: its exact value modulo the prime 2**61 - 1.
func floatHash(f float64) uint64 {
	exact := new(big.Rat).SetFloat64(math.Abs(f))
	if exact == nil {
		return 314159
	}
	prime := big.NewInt(1<<61 - 1)
	n := new(big.Int).ModInverse(exact.Denom(), prime)
	hash := n.Mod(n.Mul(n, exact.Num()), prime).Int64()
	if f < 0 {
		if hash = -hash; hash == -1 {
			hash = -2
		}
	}
	return uint64(hash)
}

func initialState(key []uint32) []uint32 {
	state := make([]uint32, stateWords)
	scrambled := func(i int) uint32 { return state[i-1] ^ state[i-1]>>30 }
	state[0] = 19650218
	for i := 1; i < stateWords; i++ {
		state[i] = 1812433253*scrambled(i) + uint32(i)
	}
	i := 1
	advance := func() {
		if i++; i == stateWords {
			state[0], i = state[stateWords-1], 1
		}
	}
	for step := range max(stateWords, len(key)) {
		j := step % len(key)
		state[i] = (state[i] ^ scrambled(i)*1664525) + key[j] + uint32(j)
		advance()
	}
	for range stateWords - 1 {
		state[i] = (state[i] ^ scrambled(i)*1566083941) - uint32(i)
		advance()
	}
	state[0] = 1 << 31
	return state
}

func (r *Random) word() uint32 {
	if r.state == nil {
		var data [4]byte
		_, _ = cryptorand.Read(data[:]) // it never fails
		return binary.BigEndian.Uint32(data[:])
	}
	if r.next == stateWords {
		for i := range r.state {
			y := r.state[i]&(1<<31) | r.state[(i+1)%stateWords]&(1<<31-1)
			r.state[i] = r.state[(i+shiftWords)%stateWords] ^ y>>1 ^ y&1*0x9908b0df
		}
		r.next = 0
	}
	y := r.state[r.next]
	r.next++
	y ^= y >> 11
	y ^= y << 7 & 0x9d2c5680
	y ^= y << 15 & 0xefc60000
	return y ^ y>>18
}

// Below returns a number from 0 up to limit, which must be positive.
func (r *Random) Below(limit *big.Int) *big.Int {
	for {
		n := new(big.Int)
		for done := 0; done < limit.BitLen(); done += 32 {
			part := big.NewInt(int64(r.word() >> max(0, done+32-limit.BitLen())))
			n.Or(n, part.Lsh(part, uint(done)))
		}
		if n.Cmp(limit) < 0 {
			return n
		}
	}
}

// Index returns the position that random.choice picks among size items. size must be positive.
func (r *Random) Index(size int) int { return int(r.Below(big.NewInt(int64(size))).Int64()) }

// Shuffle is random.shuffle.
func (r *Random) Shuffle(items []value.Value) {
	for i := len(items) - 1; i > 0; i-- {
		j := r.Index(i + 1)
		items[i], items[j] = items[j], items[i]
	}
}
