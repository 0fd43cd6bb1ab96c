// What Renode lacks for the monitor's tests: samples that arrive in the machine's own time, a tachometer,
// an SPI face for its I2C sensors, the nRF52840's ADC, and a log of the firmware's calls.
using System;
using System.IO;
using Antmicro.Renode.Core;
using Antmicro.Renode.Peripherals.Bus;
using Antmicro.Renode.Peripherals.CPU;
using Antmicro.Renode.Peripherals.I2C;
using Antmicro.Renode.Peripherals.Miscellaneous;
using Antmicro.Renode.Peripherals.Sensors;
using Antmicro.Renode.Peripherals.SPI;

namespace Antmicro.Renode.Peripherals.Rig
{
    // Registered where the SAADC is, which it also plays.
    public class MonitorRig : IDoubleWordPeripheral, IKnownSize, INRFEventProvider
    {
        public MonitorRig(IMachine machine)
        {
            this.machine = machine;
            Every(1000, Convert);
        }

        // Little-endian int16 counts, for the z axis or the ADC. After the last, the sensor falls silent.
        public void Load(string path)
        {
            var bytes = File.ReadAllBytes(path);
            counts = new short[bytes.Length / 2];
            Buffer.BlockCopy(bytes, 0, counts, 0, bytes.Length);
            next = 0;
        }

        public void Feed(IPeripheral sensor, int hertz)
        {
            var target = sensor is SpiFace face ? face.Sensor : sensor;
            Every(hertz, () =>
            {
                if(next < counts.Length && target is ADXL345 adxl)
                {
                    adxl.FeedSample(40, -40, (short)(4 * counts[next++]));
                }
                else if(next < counts.Length)
                {
                    ((LIS2DW12)target).FeedAccelerationSample(0.1m, -0.1m, counts[next++] * 0.001952m);
                }
            });
        }

        public void Pulse(IGPIOReceiver port, int pin, int hertz)
        {
            var high = false;
            Every(2 * hertz, () => port.OnGPIO(pin, high = !high));
        }

        // Each line is the function's name and its second and third arguments.
        public void LogCalls(CortexM cpu, string prefix, string path)
        {
            log = new StreamWriter(path) { AutoFlush = true };
            foreach(var name in new[] { "push", "clock", "set_speed", "overrun", "sensor_failed" })
            {
                cpu.AddHook(machine.SystemBus.GetSymbolAddress(prefix + name), (_, __) =>
                    log.WriteLine($"{name} {cpu.GetRegister(1).RawValue} {cpu.GetRegister(2).RawValue}"));
            }
        }

        public uint ReadDoubleWord(long offset) => registers[offset / 4];

        public void WriteDoubleWord(long offset, uint value)
        {
            registers[offset / 4] = value;
            if(offset == Start && registers[Enable / 4] == 1)
            {
                pointer = registers[Pointer / 4];
                room = registers[MaxCount / 4];
                Raise(Started);
            }
            else if(offset == Sample && (registers[SampleRate / 4] & 0x1000) != 0)
            {
                sampling = true;
            }
            UpdateInterrupt();
        }

        public void Reset()
        {
            Array.Clear(registers, 0, registers.Length);
            room = ticks = 0;
            sampling = false;
            IRQ.Unset();
        }

        public GPIO IRQ { get; } = new GPIO();
        public long Size => 0x1000;
        public event Action<uint> EventTriggered;

        // A millisecond's samples. Renode's PPI acts late, so those that find no block wait for the next.
        private void Convert()
        {
            var period = registers[SampleRate / 4] & 0x7FF;
            ticks += sampling && next < counts.Length ? 16000u : 0;
            for(; sampling && room > 0 && ticks >= period && next < counts.Length; ticks -= period)
            {
                machine.SystemBus.WriteWord(pointer, (ushort)counts[next++]);
                pointer += 2;
                if(--room == 0)
                {
                    Raise(End);
                }
            }
        }

        private void UpdateInterrupt() => IRQ.Set((registers[Started / 4] & registers[InterruptEnable / 4] & 1) != 0);

        private void Raise(uint offset)
        {
            registers[offset / 4] = 1;
            EventTriggered?.Invoke(offset);
        }

        private void Every(int hertz, Action action) => machine.ObtainManagedThread(action, (uint)hertz).Start();

        private const uint Start = 0x000, Sample = 0x004, Started = 0x100, End = 0x104, InterruptEnable = 0x304;
        private const uint Enable = 0x500, SampleRate = 0x5F8, Pointer = 0x62C, MaxCount = 0x630;

        private readonly IMachine machine;
        private readonly uint[] registers = new uint[0x400];
        private short[] counts = new short[0];
        private StreamWriter log;
        private int next;
        private uint pointer, room, ticks;
        private bool sampling;
    }

    // Renode's own ADXL345, behind the data sheet's SPI: a read bit, a multiple-byte bit and an address.
    public class SpiFace : ISPIPeripheral, IGPIOReceiver
    {
        public byte Transmit(byte data)
        {
            if(!selected)
            {
                return 0xFF;
            }
            if(transferred++ == 0)
            {
                command = data;
                if((command & 0x80) != 0)
                {
                    Sensor.Write(new[] { (byte)(command & 0x3F) });
                }
                return 0xFF;
            }
            if((command & 0x80) == 0)
            {
                Sensor.Write(new[] { (byte)(command & 0x3F), data });
            }
            else if(transferred == 2 || (command & 0x40) != 0)
            {
                answer = Sensor.Read(1)[0];
            }
            return answer;
        }

        public void OnGPIO(int number, bool value)
        {
            selected = !value;
            transferred = 0;
        }

        public void FinishTransmission() { }
        public void Reset() { }

        public ADXL345 Sensor { get; } = new ADXL345();

        private bool selected;
        private int transferred;
        private byte command, answer;
    }
}
