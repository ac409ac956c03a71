include flags.mk

build/bench: build/main.o build/multiply.o
	$(CC) -o $@ $^

build/main.o: main.c multiply.h | build
	$(CC) -O2 -c -o $@ $<

build/multiply.o: multiply.c multiply.h flags.mk | build
	$(CC) -O$(strip $(LEVEL)) -c -o $@ $<

build:
	mkdir build
