//go:build !unix

package gitsrc

import "os"

func lstat(path string) (fileStat, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return fileStat{}, err
	}
	return fileStat{size: info.Size(), executable: info.Mode()&0o100 != 0, modified: info.ModTime()}, nil
}
