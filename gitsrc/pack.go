package gitsrc

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sort"
	"sync"

	"github.com/go-git/go-git/v5/plumbing"
	gitbinary "github.com/go-git/go-git/v5/utils/binary"
)

const (
	hashSize  = sha1.Size
	idxHeader = 8 + 256*4 // signature, version and fan-out table
)

// A pack is an open pack file. It is read here, by position, because go-git's
// reader is unsafe for concurrent use and reports damage as a missing object.
type pack struct {
	path  string // without extension
	file  *os.File
	info  fs.FileInfo
	idx   []byte
	count int
}

func openPack(path string) (*pack, error) {
	idx, err := os.ReadFile(path + ".idx")
	if err != nil {
		return nil, err
	}
	end := len(idx) - hashSize
	if end < idxHeader+hashSize || string(idx[:8]) != "\xfftOc\x00\x00\x00\x02" || sha1.Sum(idx[:end]) != [hashSize]byte(idx[end:]) {
		return nil, fmt.Errorf("%s.idx is not a valid pack index", path)
	}
	p := &pack{path: path, idx: idx, count: int(binary.BigEndian.Uint32(idx[idxHeader-4:]))}
	if p.file, err = os.Open(path + ".pack"); err != nil {
		return nil, err
	}
	var trailer hash
	if p.info, err = p.file.Stat(); err == nil {
		_, err = p.file.ReadAt(trailer[:], p.info.Size()-hashSize)
	}
	if err != nil || trailer != hash(idx[end-hashSize:end]) {
		p.file.Close()
		return nil, fmt.Errorf("%s.pack does not match its index", path)
	}
	return p, nil
}

// unchanged reports whether the files on disk are still the ones that were opened.
func (p *pack) unchanged() bool {
	data, dataErr := os.Stat(p.path + ".pack")
	idx, idxErr := os.Stat(p.path + ".idx")
	return dataErr == nil && idxErr == nil && os.SameFile(data, p.info) &&
		data.Size() == p.info.Size() && idx.Size() == int64(len(p.idx))
}

func (p *pack) id(i int) hash { return hash(p.idx[idxHeader+i*hashSize:]) }

// search returns the position of the first id that is not less than id.
func (p *pack) search(id hash) int {
	return sort.Search(p.count, func(i int) bool {
		return bytes.Compare(p.idx[idxHeader+i*hashSize:][:hashSize], id[:]) >= 0
	})
}

func (p *pack) find(id hash) (offset int64, ok bool) {
	i := p.search(id)
	if i == p.count || p.id(i) != id {
		return 0, false
	}
	offsets := p.idx[idxHeader+p.count*(hashSize+4):]
	small := binary.BigEndian.Uint32(offsets[i*4:])
	if small < 1<<31 {
		return int64(small), true
	}
	return int64(binary.BigEndian.Uint64(offsets[p.count*4+int(small-1<<31)*8:])), true
}

// A record is the header of an object in a pack.
type record struct {
	kind plumbing.ObjectType
	size int64 // for a delta, that of the delta itself
	base int64 // offset of the object that a delta applies to
}

type inflater struct {
	in  *bufio.Reader
	out io.ReadCloser
}

var inflaters = sync.Pool{New: func() any { return &inflater{in: bufio.NewReaderSize(nil, 2048)} }}

// record reads the header at offset and, if body is not nil, hands it the inflated data.
func (p *pack) record(offset int64, body func(record, io.Reader) error) (record, error) {
	z := inflaters.Get().(*inflater)
	defer inflaters.Put(z)
	z.in.Reset(io.NewSectionReader(p.file, offset, p.info.Size()-offset))
	rec, err := p.header(z.in, offset)
	if err != nil || body == nil {
		return rec, err
	}
	if z.out == nil {
		z.out, err = zlib.NewReader(z.in)
	} else {
		err = z.out.(zlib.Resetter).Reset(z.in, nil)
	}
	if err != nil {
		return rec, err
	}
	return rec, body(rec, z.out)
}

func (p *pack) header(in *bufio.Reader, offset int64) (record, error) {
	first, err := in.ReadByte()
	if err != nil {
		return record{}, err
	}
	rec := record{kind: plumbing.ObjectType(first >> 4 & 7), size: int64(first & 15)}
	if first >= 0x80 {
		rest, err := binary.ReadUvarint(in)
		if err != nil {
			return rec, err
		}
		rec.size |= int64(rest << 4)
	}
	switch rec.kind {
	case plumbing.OFSDeltaObject:
		back, err := gitbinary.ReadVariableWidthInt(in)
		rec.base = offset - back
		return rec, err
	case plumbing.REFDeltaObject:
		var id hash
		if _, err := io.ReadFull(in, id[:]); err != nil {
			return rec, err
		}
		var ok bool
		if rec.base, ok = p.find(id); !ok {
			return rec, errors.New("the base of a delta is missing")
		}
	}
	return rec, nil
}

// size returns the size of an object from its header, or from that of its delta.
func (p *pack) size(offset int64) (int64, error) {
	rec, err := p.record(offset, nil)
	if err != nil || !rec.kind.IsDelta() {
		return rec.size, err
	}
	var size uint64
	_, err = p.record(offset, func(_ record, body io.Reader) (err error) {
		sizes := bufio.NewReaderSize(body, 32)
		if _, err = binary.ReadUvarint(sizes); err == nil {
			size, err = binary.ReadUvarint(sizes)
		}
		return err
	})
	return int64(size), err
}
