package main

import "slices"

// inTurns runs a quick command of two programs many times, in turns, so that the machine's drift meets both alike.
func (b *bench) inTurns(command string, programs [2]string) (all [2]samples, err error) {
	for range 10 * b.rounds {
		for i, program := range programs {
			s, err := b.measure("", program, command)
			if err != nil {
				return all, err
			}
			all[i] = append(all[i], s)
		}
	}
	return all, nil
}

func (b *bench) startup() error {
	version := []string{generated(1000)[0]}
	one, _, err := b.pack("one", version)
	if err != nil {
		return err
	}
	fifty, _, err := b.pack("fifty", slices.Repeat(version, 50))
	if err != nil {
		return err
	}
	heading("A bundle of 1,000 objects in each version", "Command", "1 version", "50 versions")
	for _, command := range []string{"version", "template"} {
		all, err := b.inTurns(command, [2]string{one, fifty})
		if err != nil {
			return err
		}
		row(command, all[0].summary(), all[1].summary())
	}
	return nil
}
