// Our own models of the IIS3DWB and the KX134, which Renode lacks, written from ST's and ROHM's register definitions.
// No maker has checked them. They are stricter than the parts: what they do not model is a broken rule.
namespace Antmicro.Renode.Peripherals.Rig
{
    // A transfer is a byte with a read bit and an address, and then the values.
    public abstract class SpiSensor
    {
        protected SpiSensor(Rig rig, int fastestHz, params int[] modes)
        {
            this.rig = rig;
            this.fastestHz = fastestHz;
            this.modes = modes;
        }

        public void Select(double at, int mode, int clockHz)
        {
            rig.Require(modes.Contains(mode), "wrong SPI mode");
            rig.Require(clockHz <= fastestHz, "SPI too fast");
            now = Math.Max(now, at);
            byteSeconds = 8.0 / clockHz;
            transferred = 0;
        }

        public byte Transmit(byte sent)
        {
            now += byteSeconds;
            if(transferred++ == 0)
            {
                Command = sent;
                reading = sent >= 0x80;
                address = sent & 0x7F;
                return 0xFF;
            }
            return Access(sent);
        }

        public int Command { get; private set; }

        public abstract void Deselect();
        protected abstract byte Access(byte sent);

        protected readonly Rig rig;
        protected double now;
        protected int address, transferred;
        protected bool reading;

        private readonly int fastestHz;
        private readonly int[] modes;
        private double byteSeconds;
    }

    // Renode's ADXL345 or LIS2DW12, which have only I2C. The ADXL345's address has a bit for several bytes.
    public class SpiFace : SpiSensor
    {
        public SpiFace(Rig rig, II2CPeripheral sensor) : base(rig, 5000000, 3) => this.sensor = sensor;

        public override void Deselect() => sensor.FinishTransmission();

        // Renode's ADXL345 would queue samples without limit before the firmware has started it.
        public bool Standby => sensor is ADXL345 && !measuring;

        protected override byte Access(byte sent)
        {
            rig.Require(transferred == 2 || (address >= 0x40) == (sensor is ADXL345), "wrong bit for several bytes");
            if(transferred == 2)
            {
                sensor.Write(reading ? new[] { (byte)(address & 0x3F) } : new[] { (byte)(address & 0x3F), sent });
                measuring = !reading && address == PowerControl ? (sent & Measure) != 0 : measuring;
            }
            return reading ? sensor.Read(1)[0] : (byte)0xFF;
        }

        private const byte PowerControl = 0x2D, Measure = 0x08;
        private readonly II2CPeripheral sensor;
        private bool measuring;
    }

    // The rig's vibration begins when the FIFO is first cleared, so a test knows every sample that is due.
    public abstract class FifoSensor : SpiSensor
    {
        protected FifoSensor(Rig rig, int depth, double startSeconds, params int[] modes) : base(rig, 10000000, modes)
        {
            this.depth = depth;
            this.startSeconds = startSeconds;
            readyAt = rig.Now + startSeconds;
            Restart(0);
        }

        public override void Deselect() => rig.Require(byteOfEntry == 0, "part of a sample read");

        protected override byte Access(byte sent)
        {
            rig.Require(now >= readyAt, "used while it boots");
            Sample();
            if(reading)
            {
                return Read();
            }
            rig.Require(Writable.TryGetValue(address, out var bits) && (sent & ~bits) == 0, $"wrong write to {address:X2}");
            var was = Running;
            Write(sent);
            if(Running && !was)
            {
                settledAt = now + startSeconds;
                sampleAt = now;
                cleared = false;
            }
            address++;
            return 0xFF;
        }

        protected void Restart(double seconds)
        {
            Array.Clear(registers, 0, registers.Length);
            readyAt = Math.Max(readyAt, now + seconds);
            fifo.Clear();
        }

        protected void Clear()
        {
            fifo.Clear();
            cleared = true;
        }

        // The next byte of the oldest sample. Gives true in `last` when it has left the FIFO.
        protected byte ReadSample(out bool last)
        {
            rig.Require(fifo.Count > 0, "empty FIFO read");
            rig.Require(fifo.Count == 0 || fifo.Peek() != null, "unsettled sample read");
            var axes = fifo.Count > 0 ? fifo.Peek() : null;
            var value = axes == null ? 0 : axes[byteOfEntry / 2] >> 8 * (byteOfEntry % 2);
            byteOfEntry = (byteOfEntry + 1) % 6;
            last = byteOfEntry == 0;
            if(last && fifo.Count > 0)
            {
                fifo.Dequeue();
            }
            return (byte)value;
        }

        protected abstract byte Read();
        protected abstract void Write(byte value);
        protected abstract void Overflow(short[] axes);
        protected abstract bool Running { get; }
        protected abstract bool Collecting { get; }
        protected abstract Dictionary<int, int> Writable { get; } // the bits of each register that may be set

        protected readonly byte[] registers = new byte[0x100];
        protected readonly Queue<short[]> fifo = new Queue<short[]>();
        protected int byteOfEntry;

        private void Sample()
        {
            for(; Running && sampleAt <= now; sampleAt += 1.0 / rig.Hertz)
            {
                var due = cleared && sampleAt >= settledAt;
                if(!Collecting || (due && !rig.HasMore))
                {
                    continue;
                }
                var axes = due ? rig.Take() : null;
                if(fifo.Count < depth)
                {
                    fifo.Enqueue(axes);
                    continue;
                }
                rig.Require(!due, "FIFO overrun");
                Overflow(axes);
            }
        }

        private readonly int depth;
        private readonly double startSeconds;
        private double readyAt, settledAt, sampleAt;
        private bool cleared;
    }

    public class Iis3dwb : FifoSensor
    {
        public Iis3dwb(Rig rig) : base(rig, 512, 0.010, 0, 3) => registers[Ctrl3] = Increment;

        protected override byte Read()
        {
            var from = address;
            address += (registers[Ctrl3] & Increment) != 0 ? 1 : 0;
            switch(from)
            {
            case 0x0F:
                return 0x7B;
            case 0x3A:
                rig.Require((registers[Ctrl3] & BlockUpdate) != 0, "level read without BDU");
                level = fifo.Count;
                return (byte)level;
            case 0x3B:
                var status = level >> 8 | (overran ? 0x08 : 0) | (overran && level == 512 ? 0x40 : 0);
                overran = false;
                return (byte)status;
            case Tag:
                rig.Require(registers[Ctrl1] == 0xA4, "not at 26.7 kHz and 16 g");
                return (byte)(2 << 3 | tags++ % 4 << 1);
            case var data when data == Tag + 1 + byteOfEntry:
                var value = ReadSample(out var last);
                address = last ? Tag : address;
                return value;
            default:
                rig.Require(false, $"wrong read of {from:X2}");
                return 0;
            }
        }

        protected override void Write(byte value)
        {
            registers[address] = value;
            if(address == Ctrl3 && (value & 1) != 0)
            {
                rig.Require(!Running, "reset while it runs");
                Restart(50e-6);
                registers[Ctrl3] = Increment;
            }
            else if(address == FifoMode && value == 0)
            {
                Clear();
            }
            rig.Require(registers[Batch] is 0 or 10 && registers[FifoMode] is 0 or 6 && registers[Ctrl1] >> 5 is 0 or 5,
                $"wrong write to {address:X2}");
        }

        protected override void Overflow(short[] axes)
        {
            fifo.Dequeue();
            fifo.Enqueue(axes);
            overran = true;
        }

        protected override bool Running => registers[Ctrl1] >> 5 == 5;
        protected override bool Collecting => registers[Batch] == 10 && registers[FifoMode] == 6;
        protected override Dictionary<int, int> Writable { get; } =
            new() { [Batch] = 0x0F, [FifoMode] = 0x07, [Ctrl1] = 0xEE, [Ctrl3] = 0x45, [0x13] = 0x04 };

        private const int Batch = 0x09, FifoMode = 0x0A, Ctrl1 = 0x10, Ctrl3 = 0x12, Tag = 0x78;
        private const byte Increment = 0x04, BlockUpdate = 0x40;
        private int level, tags;
        private bool overran;
    }

    public class Kx134 : FifoSensor
    {
        public Kx134(Rig rig) : base(rig, 86, 0.050, 0) { }

        // The level is in bytes, and its two halves are not latched together.
        protected override byte Read()
        {
            var from = address;
            address += from == 0x63 ? 0 : 1;
            switch(from)
            {
            case 0x13:
                return 0x46;
            case 0x60:
                return (byte)(6 * fifo.Count);
            case 0x61:
                return (byte)(6 * fifo.Count >> 8);
            case 0x63:
                rig.Require(registers[Control] == 0xD8 && (registers[Buffer] & 0x40) != 0, "not at 16 bits, low noise and 64 g");
                rig.Require((registers[Rate] & 0xC0) == 0x40, "not filtered at half the rate");
                rig.Require(Math.Abs(rig.Hertz / (25600.0 / (1 << 15 - registers[Rate] % 16)) - 1) < 0.1, "wrong rate");
                return ReadSample(out _);
            default:
                rig.Require(false, $"wrong read of {from:X2}");
                return 0;
            }
        }

        protected override void Write(byte value)
        {
            rig.Require(!Running || address == 0x62 || (address == Control && value < 0x80), "set while it runs");
            rig.Require(address != 0x5E || value is >= 2 and <= 86, "wrong write to 5E");
            registers[address] = value;
            if(address == 0x1C)
            {
                Restart(0.002);
            }
            else if(address == 0x62)
            {
                Clear();
            }
        }

        protected override void Overflow(short[] axes) { }

        protected override bool Running => registers[Control] >= 0x80;
        protected override bool Collecting => registers[Buffer] >= 0x80;
        protected override Dictionary<int, int> Writable { get; } =
            new() { [Control] = 0xD8, [0x1C] = 0x80, [Rate] = 0xEF, [0x5E] = 0xFF, [Buffer] = 0xC0, [0x62] = 0xFF };

        private const int Control = 0x1B, Rate = 0x21, Buffer = 0x5F;
    }
}
