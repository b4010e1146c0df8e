package record

import "time"

// These methods add the entries that a resumed run is made from. Each returns once its entry would
// survive the process, unless it says that it waits for a Flush.

// Intend notes work that is about to begin, and waits for a Flush.
func (r *Recorder) Intend(w Work, changedBefore bool) {
	w.Name = shorten(r.Secrets.Hide(w.Name), maxText)
	r.queue(kindIntent, intent{w, time.Now(), changedBefore}, nil)
}

// UseLocker notes the way to a locker, and waits for a Flush.
func (r *Recorder) UseLocker(l Locker) { r.queue(kindLocker, l, nil) }

// Send notes a request that is about to leave, and waits for a Flush.
func (r *Recorder) Send(s Sent) { r.queue(kindSent, s, nil) }

// Answer notes a request's answer.
func (r *Recorder) Answer(s Sent, answer []byte) { r.write(kindAnswer, s, answer) }

// Collect notes what a locker held.
func (r *Recorder) Collect(l Locker, outcomes []byte) { r.write(kindCollect, l, outcomes) }

// Finish notes the result of work.
func (r *Recorder) Finish(done Done, result []byte) { r.write(kindDone, done, result) }

// Amend notes that finished work keeps its result although its inputs now differ.
func (r *Recorder) Amend(w Work) {
	w.Name = shorten(r.Secrets.Hide(w.Name), maxText)
	r.write(kindAmend, w, nil)
}

// Remember notes the values that were used at a place, and waits for a Flush.
func (r *Recorder) Remember(at Place, values []byte) { r.queue(kindMemory, at, values) }

// Retract takes back a place.
func (r *Recorder) Retract(retraction Retraction) { r.write(kindRetract, retraction, nil) }

// Pin notes a decision of the user's.
func (r *Recorder) Pin(pin Pin) { r.write(kindPin, pin, nil) }
