"""Made-up logs in the manner of real exports. Each must give the same three readings."""

import numpy as np
import pytest

from tests.tables.frames import frame_of
from wsnmerge.tables.table import read_table

TIMES = ["2024-03-13T22:00", "2024-03-13T23:00", "2024-03-14T00:00"]
TEMPERATURES = [21.5, -3.25, 20.0]

# The name of the temperature's column, and the file.
EXPORTS = {
    "campbell": (
        "AirT",
        '"TOA5","Hill","CR300","1","Std.1","CPU:a.CR3","5","Hourly"\n'
        '"TIMESTAMP","RECORD","AirT","RH","a","b","c","d"\n'
        '"TS","RN","Deg C","percent","Volts","mm","meters/second","degrees"\n'
        '"","","Avg","Smp","Min","Tot","WVc","WVc"\n'
        '"2024-03-13 22:00:00",0,21.5,"NAN",1,2,3,4\n'
        '"2024-03-13 23:00:00",1,-3.25,50,1,2,3,4\n'
        '"2024-03-13 24:00:00",2,20,51,1,2,3,4\n',
    ),
    "hobo, with empty cells left out": (
        "Temp",
        '"Plot Title: shed"\n"#","Date Time, GMT+01:00","Temp, °C (LGR S/N: 1)","Stopped (LGR S/N: 1)"\n'
        "1,03/13/24 11:00:00 PM,21.5\n2,03/14/24 12:00:00 AM,-3.25\n3,03/14/24 01:00:00 AM,20,Logged\n",
    ),
    "lascar": (
        "Celsius",
        "Cellar,Time,Celsius(°C),Humidity(%rh),Serial Number\n1,13/03/2024 22:00:00,21.5,40,010034\n"
        "2,13/03/2024 23:00:00,-3.25,41\n3,14/03/2024 00:00:00,20.0,42\n",
    ),
    "tinytag": (
        "Temperature",
        ",,1,2\nS/N,,712345,712345\nType,,TGP-4500,TGP-4500\nDescription,,Loft,Loft\n"
        "Property,,Temperature,Humidity\n1,13 Mar 2024 22:00,21.500 °C,40.1 %RH\n"
        "2,13 Mar 2024 23:00,-3.250 °C,41.0 %RH\n3,14 Mar 2024 00:00,20.000 °C,42.2 %RH\n",
    ),
    "davis": (
        "Temp Out",
        "\t\tTemp\tHi\tLow\tOut\tWind\nDate\tTime\tOut\tTemp\tTemp\tHum\tDir\n"
        "3/13/24\t10:00 p\t21.5\t22\t20\t---\tNW\n3/13/24\t11:00 p\t-3.25\t2\t-4\t50\t---\n"
        "3/14/24\t12:00 a\t20.0\t22\t19\t51\tN\n",
    ),
    "home assistant": (
        "state",
        "entity_id,state,last_changed\nsensor.t,21.5,2024-03-13T22:00:00.000Z\n"
        "sensor.t,-3.25,2024-03-13T23:00:00.000Z\nsensor.t,20,2024-03-14T00:00:00.000Z\n",
    ),
    "influxdb annotated": (
        "_value",
        "#group,false,false,false,false,true\n#datatype,string,long,dateTime:RFC3339,double,string\n"
        "#default,mean,,,,\n,result,table,_time,_value,_field\n,,0,2024-03-13T22:00:00Z,21.5,t\n"
        ",,0,2024-03-13T23:00:00Z,-3.25,t\n\n#group,false,false,false,false,true\n"
        "#datatype,string,long,dateTime:RFC3339,double,string\n#default,mean,,,,\n"
        ",result,table,_time,_value,_field\n,,1,2024-03-14T00:00:00Z,20,t\n",
    ),
    "nanoseconds": (
        "t",
        "name,time,t\nair,1710367200000000000,21.5\nair,1710370800000000000,-3.25\n"
        "air,1710374400000000000,20\n",
    ),
    "german excel": (
        "Temperatur",
        "sep=;\nMessung Halle 3;;;\nSeriennummer;4711;;\n;;;\nDatum;Uhrzeit;Temperatur [°C];Druck\n"
        "13.03.2024;22:00;21,5;1.013,2\n13.03.2024;23:00;-3,25;1.012,0\n14.03.2024;00:00;20;999,1\n"
        ";;;\nMittelwert;;12,75;1.008,1\n",
    ),
    "two tables, as from a weather service": (
        "temperature_2m",
        "latitude,longitude,elevation,utc_offset_seconds,timezone,timezone_abbreviation\n"
        "52.5,13.4,38.0,0,GMT,GMT\n\n"
        "time,temperature_2m (°C),rain (mm),cloud (%)\n2024-03-13T22:00,21.5,0,1\n"
        "2024-03-13T23:00,-3.25,0,2\n"
        "2024-03-14T00:00,20.0,0.1,3\n",
    ),
    "comments, a header among them": (
        "temp",
        "# logger 7, firmware 1.2\n# started 2024-03-13\n# time temp rh\n1710367200 21.5 40\n"
        "# battery changed\n"
        "1710370800 -3.25 41\n1710374400 20 42\n",
    ),
    "a buoy's two commented headers": (
        "ATMP",
        "#time       ATMP  WSPD\n#s          degC  m/s\n1710367200  21.5   1.0\n1710370800 -3.25   2.0\n"
        "1710374400  20.0   3.0\n",
    ),
    "blanks that cut the time in two": (
        "temp",
        "timestamp temp rh\n2024-03-13 22:00:00 21.5 40\n2024-03-13 23:00:00 -3.25 41\n"
        "2024-03-14 00:00:00 20 42\n",
    ),
    "aligned columns": (
        "Air temp",
        "Date and time      Air temp   Wind speed\n-----------------  --------   ----------\n"
        "2024-03-13 22:00       21.5          1.0\n2024-03-13 23:00      -3.25          2.0\n"
        "2024-03-14 00:00       20.0          3.0\n",
    ),
    "key and value lines above two columns": (
        "Value",
        "Device,Thermo 2\nSerial,123456\nStart,2024-03-13 22:00\nInterval,3600\nUnit,Celsius\nTime,Value\n"
        "2024-03-13 22:00,21.5\n2024-03-13 23:00,-3.25\n2024-03-14 00:00,20\nEnd of data\n",
    ),
    "a button logger's decimals": (
        "Value",
        "Part Number: DS1921G\nMission Start: Wed Mar 13 22:00:00 2024\nIs Mission Active? true\n\n"
        "Date/Time,Unit,Value\n13/03/24 10:00:00 PM,C,21.5\n13/03/24 11:00:00 PM,C,-3.25\n"
        "14/03/24 12:00:00 AM,C,20\n",
    ),
    "quoted decimal commas": (
        "t",
        'time,t,note\n20240313220000,"21,5","door open,\nthen shut"\n20240313230000,"-3,25",\n'
        '20240314000000,20,5" of snow\n',
    ),
    "depths as names": (
        "10",
        "time,10,20,50\n2024-03-13 23:00+01:00,21.5,1,2\n2024-03-13 18:00-0500,-3.25,1,2\n"
        "2024-03-14 02:00 CEST,20,1,2\n",
    ),
    "long dates": (
        "t",
        "when|t\nWednesday, March 13, 2024 10:00 PM|21.5\nWed Mar 13 23:00:00 UTC 2024|−3.25\n"
        "14-MAR-2024 00:00|+2e1\n",
    ),
    "a title as wide as the header": (
        "t",
        "# log.csv\nSerial,12345\nModel,X200\n\nat,t\n2024-03-13 22:00,21.5\n2024-03-13 23:00,-3.25\n"
        "2024-03-14 00:00,20\nEnd of report\n",
    ),
    "names that are also units": (
        "C",
        "Logger A\ns,time,C,V\n1,2024/3/13 22:00,21.5,3\n2,2024/3/13 23:00,-3.25,3\n3,2024/3/14 0:00,20,3\n",
    ),
    "units that are words": (
        "temp",
        "time,temp,rain,light\nlocal time,degrees Celsius,millimetres,lumen\n2024-03-13 22:00,21.5,0,1\n"
        "2024-03-13 23:00,-3.25,0,1\n2024-03-14 00:00,20,0,1\n",
    ),
    "a river gauge": (
        "temp",
        "# Data for one site\n#\nagency\tsite\tdatetime\ttemp\tcode\n5s\t15s\t20d\t14n\t10s\n"
        "US\t0123\t2024-03-13 22:00\t21.5\tP\nUS\t0123\t2024-03-13 23:00\t-3.25\tP\n"
        "US\t0123\t2024-03-14 00:00\t20\tP\n",
    ),
    "every line in quotes": (
        "t",
        '"time,t,rh"\n"2024-03-13 22:00,21.5,4"\n"2024-03-13 23:00,-3.25,4"\n"2024-03-14 00:00,20,4"\n',
    ),
    "zones after minutes, and pressures that look like dates": (
        "t",
        "time;t;hPa\n2024-03-13T17:00-05:00;21,5;1.012,25\n2024-03-13_23-00-00;-3,25;1.011,10\n"
        "20240314T000000Z;20;1.009,15\n",
    ),
}


@pytest.mark.parametrize("export", EXPORTS)
def test_an_export_gives_its_readings_and_times(export, tmp_path):
    name, text = EXPORTS[export]
    (tmp_path / "log.txt").write_text(text, encoding="utf-8")

    table = read_table(tmp_path / "log.txt")

    assert table.column(name, "").values.tolist() == TEMPERATURES, frame_of(table)
    seconds = sum(column.values for column in table.columns.values() if column.type == "time")
    assert seconds.tolist() == np.array(TIMES, "datetime64[s]").astype(float).tolist(), frame_of(table)
    assert not any(column.doubt for column in table.columns.values())
